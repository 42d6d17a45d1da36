//! Password hashes, encryption, keys and certificates.

use aes::{
    Aes256,
    cipher::{BlockDecryptMut, BlockEncryptMut, KeyIvInit, block_padding::Pkcs7},
};
use base64::{
    Engine, alphabet,
    engine::{GeneralPurpose, general_purpose::NO_PAD},
};
use hmac::{Hmac, Mac};
use holdfast_gotemplate::{Result, Value, bytes};
use sha2::Sha256;

use super::{
    Call, Function,
    encoding::{BASE64, from_base64},
    ok,
};
use crate::generate::{Certificate, Request};

pub const FUNCTIONS: &[Function] = &[
    ("bcrypt", "s", |c| ok(password_hash(c, c.str(0))?)),
    ("htpasswd", "ss", |c| match c.str(0) {
        user if user.contains(':') => ok(format!("invalid username: {user}")),
        user => ok(format!("{user}:{}", password_hash(c, c.str(1))?)),
    }),
    ("derivePassword", "Issss", derive_password),
    ("encryptAES", "ss", encrypt),
    ("decryptAES", "ss", decrypt),
    ("genPrivateKey", "s", |c| {
        let place = slow_place(c)?;
        ok(c.world
            .generator
            .borrow_mut()
            .key(&place, c.str(0), 4096)
            .unwrap_or_else(|| format!("Unknown type {}", c.str(0))))
    }),
    ("buildCustomCert", "ss", |c| {
        let decoded = |at| from_base64(c.str(at)).map_err(|_| "the certificate and key must be in base64");
        let certificate = Certificate { cert: decoded(0)?, key: decoded(1)? };
        certificate.check()?;
        ok(Value::object(certificate))
    }),
    ("genCA", "si", |c| issue(c, 1, Request { is_authority: true, ..Request::default() })),
    ("genCAWithKey", "sis", |c| issue(c, 1, Request { is_authority: true, key: Some(c.str(2)), ..Request::default() })),
    ("genSelfSignedCert", "saai", |c| issue(c, 3, names(c)?)),
    ("genSelfSignedCertWithKey", "saais", |c| issue(c, 3, Request { key: Some(c.str(4)), ..names(c)? })),
    ("genSignedCert", "saaia", |c| issue(c, 3, signed(c)?)),
    ("genSignedCertWithKey", "saaias", |c| issue(c, 3, Request { key: Some(c.str(5)), ..signed(c)? })),
];

/// Allows a few hundred of these in a render.
const SLOW_STEPS: usize = 50_000;

const BCRYPT_BASE64: GeneralPurpose = GeneralPurpose::new(&alphabet::BCRYPT, NO_PAD);

fn slow_place(c: &mut Call<'_, '_>) -> Result<String> {
    c.run.spend(SLOW_STEPS)?;
    c.run.place()
}

/// Of a live hash only the salt is kept, so a new password still goes through.
fn password_hash(c: &mut Call<'_, '_>, password: &str) -> Result<String> {
    let password = bytes::of(password);
    if password.len() > 72 {
        return Ok("failed to encrypt string with bcrypt: bcrypt: password length exceeds 72 bytes".to_owned());
    }
    let (place, mut generator) = (slow_place(c)?, c.world.generator.borrow_mut());
    let live = generator.pinned(&place).and_then(|hash| {
        let cost = hash.get(4..6)?.parse().ok().filter(|cost| (4..=14).contains(cost))?;
        Some((hash.get(..4)?.to_owned(), cost, BCRYPT_BASE64.decode(hash.get(7..29)?).ok()?.try_into().ok()?))
    });
    let cost = if generator.is_rehearsal() { 4 } else { 10 };
    let (version, cost, salt) = live.unwrap_or_else(|| ("$2a$".to_owned(), cost, generator.stream(&place).array()));
    let terminated: Vec<_> = password.iter().copied().chain([0]).take(72).collect();
    let hash = BCRYPT_BASE64.encode(&bcrypt::bcrypt(cost, salt, &terminated)[..23]);
    Ok(generator.record(&place, format!("{version}{cost:02}${}{hash}", BCRYPT_BASE64.encode(salt))))
}

/// The password, cut or filled with zeros.
fn aes_key(password: &str) -> [u8; 32] {
    let password = bytes::of(password);
    std::array::from_fn(|at| password.get(at).copied().unwrap_or(0))
}

/// Of a live ciphertext only the IV is kept.
fn encrypt(c: &mut Call<'_, '_>) -> Result<Value> {
    if c.str(1).is_empty() {
        return ok("");
    }
    let (place, mut generator) = (c.run.place()?, c.world.generator.borrow_mut());
    let live = generator.pinned(&place).and_then(|text| BASE64.decode(text).ok()?.first_chunk().copied());
    let iv: [u8; 16] = live.unwrap_or_else(|| generator.stream(&place).array());
    let sealed = cbc::Encryptor::<Aes256>::new(&aes_key(c.str(0)).into(), &iv.into())
        .encrypt_padded_vec_mut::<Pkcs7>(&bytes::of(c.str(1)));
    ok(generator.record(&place, BASE64.encode([&iv[..], &sealed].concat())))
}

fn decrypt(c: &mut Call<'_, '_>) -> Result<Value> {
    if c.str(1).is_empty() {
        return ok("");
    }
    let all = BASE64.decode(c.str(1)).map_err(|_| "the text is not base64")?;
    let (iv, sealed) = all.split_first_chunk::<16>().ok_or("the text is too short")?;
    let plain =
        cbc::Decryptor::<Aes256>::new(&aes_key(c.str(0)).into(), iv.into()).decrypt_padded_vec_mut::<Pkcs7>(sealed);
    ok(bytes::to_text(&plain.map_err(|_| "the password does not fit the text")?))
}

/// The Master Password algorithm: a counter, a kind of password, the master password, a user and a site.
fn derive_password(c: &mut Call<'_, '_>) -> Result<Value> {
    const SCOPE: &[u8] = b"com.lyndir.masterpassword";
    let patterns = match c.str(1) {
        "maximum" => "anoxxxxxxxxxxxxxxxxx axxxxxxxxxxxxxxxxxno",
        "long" => {
            "CvcvnoCvcvCvcv CvcvCvcvnoCvcv CvcvCvcvCvcvno CvccnoCvcvCvcv CvccCvcvnoCvcv CvccCvcvCvcvno CvcvnoCvccCvcv \
             CvcvCvccnoCvcv CvcvCvccCvcvno CvcvnoCvcvCvcc CvcvCvcvnoCvcc CvcvCvcvCvccno CvccnoCvccCvcv CvccCvccnoCvcv \
             CvccCvccCvcvno CvcvnoCvccCvcc CvcvCvccnoCvcc CvcvCvccCvccno CvccnoCvcvCvcc CvccCvcvnoCvcc CvccCvcvCvccno"
        }
        "medium" => "CvcnoCvc CvcCvcno",
        "short" => "Cvcn",
        "basic" => "aaanaaan aannaaan aaannaaa",
        "pin" => "nnnn",
        other => return ok(format!("cannot find password template {other}")),
    };
    c.run.spend(SLOW_STEPS)?;
    let scoped = |text: &str| [SCOPE, &(text.len() as u32).to_be_bytes(), text.as_bytes()].concat();
    let mut key = [0; 64];
    let cost = scrypt::Params::new(15, 8, 2).map_err(|why| why.to_string())?;
    scrypt::scrypt(c.str(2).as_bytes(), &scoped(c.str(3)), &cost, &mut key).map_err(|why| why.to_string())?;
    let site =
        Hmac::<Sha256>::new(&key.into()).chain_update(scoped(c.str(4))).chain_update((c.int(0) as u32).to_be_bytes());
    let (choices, patterns) = (site.finalize().into_bytes(), patterns.split(' ').collect::<Vec<_>>());
    let character = |(class, &choice): (char, &u8)| {
        let members = match class {
            'C' => "BCDFGHJKLMNPQRSTVWXYZ",
            'v' => "aeiou",
            'c' => "bcdfghjklmnpqrstvwxyz",
            'a' => "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz",
            'n' => "0123456789",
            'o' => "@&%?,=[]_:-+*$#!'^~;()/.",
            _ => "AEIOUaeiouBCDFGHJKLMNPQRSTVWXYZbcdfghjklmnpqrstvwxyz0123456789!@#$%^&*()",
        };
        char::from(members.as_bytes()[usize::from(choice) % members.len()])
    };
    ok(patterns[usize::from(choices[0]) % patterns.len()].chars().zip(&choices[1..]).map(character).collect::<String>())
}

fn names<'a>(c: &Call<'a, '_>) -> Result<Request<'a>> {
    let strings = |at: usize| -> Result<Vec<&'a str>> {
        let items = if c.args[at].is_nil() { &[][..] } else { c.list(at)? };
        items.iter().map(|item| item.as_str().ok_or_else(|| "an address or name is not a string".into())).collect()
    };
    let addresses =
        strings(1)?.into_iter().map(|text| text.parse().map_err(|_| format!("{text:?} is not an IP address")));
    Ok(Request { addresses: addresses.collect::<Result<_, _>>()?, host_names: strings(2)?, ..Request::default() })
}

fn signed<'a>(c: &Call<'a, '_>) -> Result<Request<'a>> {
    Ok(Request { issuer: Some(c.args[4].downcast().ok_or("the authority is not a certificate")?), ..names(c)? })
}

/// `days` is the position of that argument.
fn issue<'a>(c: &mut Call<'a, '_>, days: usize, request: Request<'a>) -> Result<Value> {
    let (place, now) = (slow_place(c)?, c.world.now().unix());
    let valid = now..now.saturating_add(c.int(days).saturating_mul(24 * 3600));
    ok(Value::object(
        c.world.generator.borrow_mut().certificate(&place, &Request { common_name: c.str(0), valid, ..request })?,
    ))
}
