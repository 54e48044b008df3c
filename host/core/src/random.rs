//! Unguessable names, for sessions and incidents.

/// `N` random bytes, in hexadecimal.
pub fn random_hex<const N: usize>() -> String {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the system has a source of randomness");
    data_encoding::HEXLOWER.encode(&bytes)
}
