//! Real servers from Debian, each on a free loopback port.

use super::{Process, Site, program, run, until};
use std::process::Stdio;
use tokio::process::Command;

/// An address on which nothing listens. Each is on a loopback host of its own, so that no other test takes it.
pub(crate) fn free_address() -> String {
    static NEXT: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(2);
    let host = format!("127.0.0.{}:0", NEXT.fetch_add(1, std::sync::atomic::Ordering::Relaxed));
    std::net::TcpListener::bind(host).unwrap().local_addr().unwrap().to_string()
}

async fn listening(command: &mut Command, address: &str) -> Process {
    let mut process = Process::spawn(command.stdout(Stdio::null()));
    let is_up = async || {
        assert!(process.child.try_wait().unwrap().is_none(), "{command:?} exited");
        tokio::net::TcpStream::connect(address).await.is_ok()
    };
    until(address, is_up).await;
    process
}

pub(crate) async fn redis(address: &str) -> Process {
    let (host, port) = address.split_once(':').unwrap();
    let arguments = ["--bind", host, "--port", port, "--save", "", "--protected-mode", "no"];
    listening(program("redis-server").args(arguments), address).await
}

/// Writes `cert.pem` and `key.pem` for `address`, and `ca.pem`, which signs them.
pub(crate) fn certify(site: &Site, address: &str) {
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
    let authority = rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let (key, host) = (rcgen::KeyPair::generate().unwrap(), address.split(':').next().unwrap());
    let certificate = rcgen::CertificateParams::new([host.into()]).unwrap().signed_by(&key, &authority).unwrap();
    site.write("ca.pem", authority.pem());
    site.write("cert.pem", certificate.pem());
    site.write("key.pem", key.serialize_pem());
}

/// `http` is the inside of nginx's `http` block.
pub(crate) async fn nginx(site: &Site, http: &str, address: &str) -> Process {
    let folders = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path nginx;"));
    let head = "daemon off; master_process off; pid nginx.pid; events {}";
    site.write("nginx.conf", format!("{head} http {{ access_log off; {} {http} }}", folders.concat()));
    let mut command = program("nginx");
    command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(site.path(""));
    listening(&mut command, address).await
}

/// A registry that admits the user `reader` with the password `sesame`.
pub(crate) async fn registry(site: &Site, address: &str) -> Process {
    site.write("htpasswd", run(program("htpasswd").args(["-Bbn", "reader", "sesame"])).await.succeeded());
    let config = serde_json::json!({
        "version": "0.1",
        "storage": { "filesystem": { "rootdirectory": site.path("registry") } },
        "http": { "addr": address },
        "auth": { "htpasswd": { "realm": "test", "path": site.path("htpasswd") } },
    });
    site.write("registry.yml", config.to_string());
    listening(program("docker-registry").arg("serve").arg(site.path("registry.yml")), address).await
}
