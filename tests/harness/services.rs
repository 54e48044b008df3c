//! Real servers, each on a free loopback port.

use super::{Process, Site, program, repository, run, until};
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
    let arguments =
        ["--bind", host, "--port", port, "--save", "", "--protected-mode", "no", "--repl-diskless-sync-delay", "0"];
    // A replica would write what its primary sends into the working directory.
    listening(
        program("redis-server").args(arguments).args(["--repl-diskless-load", "swapdb", "--replica-announce-ip", host]),
        address,
    )
    .await
}

/// A Redis whose `settings` name its port, and whose files are in the site.
pub(crate) async fn redis_with(site: &Site, address: &str, settings: &str) -> Process {
    let host = address.split(':').next().unwrap();
    site.write("redis.conf", format!("bind {host}\nprotected-mode no\nsave \"\"\n{settings}"));
    listening(program("redis-server").arg("redis.conf").current_dir(site.path("")), address).await
}

pub(crate) async fn ask_redis<T: redis::FromRedisValue>(address: &str, command: &[&str]) -> T {
    let client = redis::Client::open(format!("redis://{address}")).unwrap();
    let mut connection = client.get_multiplexed_async_connection().await.unwrap();
    redis::cmd(command[0]).arg(&command[1..]).query_async(&mut connection).await.unwrap()
}

/// The variables with which a program resolves the names in the file `hosts`, and asks no name server.
pub(crate) fn resolving(site: &Site, hosts: &str) -> [(&'static str, String); 3] {
    [
        ("LD_PRELOAD", "libnss_wrapper.so".into()),
        ("NSS_WRAPPER_HOSTS", site.path(hosts).display().to_string()),
        ("RES_OPTIONS", "attempts:0".into()),
    ]
}

/// A proxy that admits the user `gate` with the password `keeper`, and alone resolves `inside.test`, to `host`.
pub(crate) async fn tinyproxy(site: &Site, address: &str, host: &str) -> Process {
    let (own_host, port) = address.split_once(':').unwrap();
    let log = site.path("proxy.log");
    site.write("proxy-hosts", format!("{host} inside.test\n"));
    site.write("proxy.conf", format!("Listen {own_host}\nPort {port}\nBasicAuth gate keeper\nLogFile {log:?}\n"));
    let mut command = program("tinyproxy");
    listening(command.args(["-d", "-c"]).arg(site.path("proxy.conf")).envs(resolving(site, "proxy-hosts")), address)
        .await
}

/// It logs each span that it gets, as JSON.
pub(crate) async fn collector(address: &str) -> Process {
    let mut command = program(repository().join("target/programs/python/bin/python"));
    listening(command.arg(repository().join("tests/clients/collector.py")).arg(address), address).await
}

pub(crate) async fn oidc_provider(address: &str) -> Process {
    listening(program("node").arg(repository().join("tests/clients/issuer.ts")).arg(address), address).await
}

/// Writes `cert.pem` and `key.pem` for `address` and `inside.test`, and `ca.pem`, which signs them.
pub(crate) fn certify(site: &Site, address: &str) {
    let mut params = rcgen::CertificateParams::default();
    params.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "test authority");
    let authority = rcgen::CertifiedIssuer::self_signed(params, rcgen::KeyPair::generate().unwrap()).unwrap();
    let (key, host) = (rcgen::KeyPair::generate().unwrap(), address.split(':').next().unwrap());
    let certificate = rcgen::CertificateParams::new([host.into(), "inside.test".into()]).unwrap();
    let certificate = certificate.signed_by(&key, &authority).unwrap();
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
