use std::{
    io::{BufRead, BufReader, Read, Seek, Write},
    net::{TcpListener, TcpStream},
    process::Command,
    sync::{Arc, Mutex},
    thread,
};

use serde_json::Value;

use crate::stdout_of;

/// Decodes with OpenTelemetry's own types, and fails on any field that they do not have.
const DECODE: &str = "
import sys
from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
sent = sys.stdin.buffer.read()
request = ExportTraceServiceRequest.FromString(sent)
request.DiscardUnknownFields()
assert request.ByteSize() == len(sent)
print(MessageToJson(request))
";

/// Takes traces as an OTLP/HTTP collector does.
pub struct Collector {
    pub url: String,
    received: Arc<Mutex<Vec<u8>>>,
}

impl Collector {
    pub fn start() -> Self {
        let (listener, received) = (TcpListener::bind("127.0.0.1:0").expect("a port is free"), Arc::default());
        let url = format!("http://{}", listener.local_addr().expect("it is bound"));
        let collector = Self { url, received: Arc::clone(&received) };
        thread::spawn(move || listener.incoming().flatten().for_each(|stream| _ = take(&stream, &received)));
        collector
    }

    /// All requests' bodies, which in protobuf make one request.
    pub fn bytes(&self) -> Vec<u8> {
        self.received.lock().expect("no test panics here").clone()
    }

    pub fn has(&self, text: &str) -> bool {
        String::from_utf8_lossy(&self.bytes()).contains(text)
    }

    pub fn decoded(&self) -> Value {
        let mut file = tempfile::tempfile().expect("a temporary file");
        file.write_all(&self.bytes()).and_then(|()| file.rewind()).expect("it can be written");
        serde_json::from_str(&stdout_of(Command::new("python3").args(["-c", DECODE]).stdin(file))).expect("it is JSON")
    }
}

fn take(mut stream: &TcpStream, received: &Mutex<Vec<u8>>) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let expected = ["POST /v1/traces HTTP/1.1", "content-type: application/x-protobuf"];
    expected.iter().all(|expected| head.iter().any(|line| line == expected)).then_some(())?;
    let mut body = vec![0; head.iter().find_map(|line| line.strip_prefix("content-length: "))?.parse().ok()?];
    reader.read_exact(&mut body).ok()?;
    received.lock().ok()?.extend(body);
    stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\nconnection: close\r\n\r\n").ok()
}
