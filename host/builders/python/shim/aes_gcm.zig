//! AES-GCM from Zig's standard library, for the stand-in of `cryptography`. The `mcp` package seals its state with it.

const gcm = @import("std").crypto.aead.aes_gcm;

/// Says whether the text is authentic. module.c has checked the sizes.
export fn aes_gcm(
    encrypts: bool,
    key: [*]const u8,
    key_size: usize,
    nonce: *const [12]u8,
    input: [*]const u8,
    text_size: usize,
    associated: [*]const u8,
    associated_size: usize,
    output: [*]u8,
) bool {
    inline for (.{ gcm.Aes128Gcm, gcm.Aes256Gcm }) |Cipher| {
        if (key_size == Cipher.key_length) {
            const from, const to, const data = .{ input[0..text_size], output[0..text_size], associated[0..associated_size] };
            const secret = key[0..Cipher.key_length].*;
            if (encrypts) {
                Cipher.encrypt(to, output[text_size..][0..Cipher.tag_length], from, data, nonce.*, secret);
            } else {
                Cipher.decrypt(to, from, input[text_size..][0..Cipher.tag_length].*, data, nonce.*, secret) catch return false;
            }
            return true;
        }
    }
    return false;
}
