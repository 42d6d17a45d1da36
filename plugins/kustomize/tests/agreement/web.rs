//! Serves a folder on loopback, for as long as the tests run.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    net::TcpListener,
    path::Path,
    thread,
};

pub fn serve(root: &Path) -> String {
    let (listener, root) = (TcpListener::bind("127.0.0.1:0").unwrap(), root.to_owned());
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let lines = BufReader::new(&stream).lines().map_while(Result::ok);
            let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let target = head.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
            let (status, body) = file(&root, target).map_or(("404 Not Found", Vec::new()), |body| ("200 OK", body));
            let head = format!("HTTP/1.0 {status}\r\nContent-Length: {}\r\n\r\n", body.len());
            // A client may hang up first.
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
    url
}

/// What a URL's path and query stand for.
pub fn file(root: &Path, target: &str) -> Option<Vec<u8>> {
    fs::read(root.join(target.split('?').next()?.trim_start_matches('/'))).ok()
}
