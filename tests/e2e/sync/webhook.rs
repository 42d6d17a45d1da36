//! A mutating admission webhook on loopback, for one scene's namespace.

use std::{
    fs,
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::Arc,
    thread,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use holdfast_test_support::Scene;
use rustls::{
    ServerConfig, ServerConnection, StreamOwned,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use serde_json::{Value, json};

/// Gives a JSON patch for an object, or why it is denied.
pub type Review = fn(&Value) -> Result<Value, String>;

/// The API server takes a moment to start calling it, so try it before relying on it.
pub fn install(scene: &Scene, resource: &str, review: Review) {
    // The API server's own certificate is good for any port on loopback.
    let dir = scene.plane().dir();
    let certificate = CertificateDer::from_pem_file(dir.join("tls.crt")).unwrap();
    let key = PrivateKeyDer::from_pem_file(dir.join("tls.key")).unwrap();
    #[allow(deprecated, reason = "ring is the one provider we build")]
    let builder = ServerConfig::builder();
    let config = Arc::new(builder.with_no_client_auth().with_single_cert(vec![certificate], key).unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            thread::spawn(move || answer(BufReader::new(stream), review));
        }
    });
    scene.plane().put(&json!({
        "apiVersion": "admissionregistration.k8s.io/v1",
        "kind": "MutatingWebhookConfiguration",
        "metadata": {"name": scene.namespace},
        "webhooks": [{
            "name": "test.example.com",
            "clientConfig": {"url": url, "caBundle": BASE64_STANDARD.encode(fs::read(dir.join("ca.crt")).unwrap())},
            "rules": [{"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE", "UPDATE"], "resources": [resource]}],
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": scene.namespace}},
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
        }],
    }));
}

fn answer(mut stream: BufReader<StreamOwned<ServerConnection, TcpStream>>, review: Review) -> io::Result<()> {
    let mut length = 0;
    for line in stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()) {
        length = line.strip_prefix("Content-Length: ").and_then(|number| number.parse().ok()).unwrap_or(length);
    }
    let mut body = vec![0; length];
    stream.read_exact(&mut body)?;
    let request = serde_json::from_slice::<Value>(&body)?["request"].take();
    let mut response = match review(&request["object"]) {
        Ok(patch) => {
            json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch.to_string())})
        }
        Err(why) => json!({"allowed": false, "status": {"message": why}}),
    };
    response["uid"] = request["uid"].clone();
    let body =
        json!({"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}).to_string();
    let head = format!("HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {}", body.len());
    stream.get_mut().write_all(format!("{head}\r\nConnection: close\r\n\r\n{body}").as_bytes())?;
    stream.get_mut().flush()
}

/// Whether the API server would create the object, and its answer.
pub fn try_out(scene: &Scene, manifest: &str) -> (bool, String) {
    let file = scene.dir().join("trial.yaml");
    fs::write(&file, manifest).unwrap();
    let mut kubectl = scene.plane().kubectl();
    let output =
        kubectl.args(["create", "--dry-run=server", "-oyaml", "-n", &scene.namespace, "-f"]).arg(file).output();
    let output = output.unwrap();
    (output.status.success(), String::from_utf8_lossy(&output.stdout).into_owned())
}
