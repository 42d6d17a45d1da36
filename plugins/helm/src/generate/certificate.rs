//! X.509 certificates with the fields that Sprig gives them.

use std::net::IpAddr;

use holdfast_gotemplate::{Map, Object, Value};
use sha2::{Digest, Sha256};

use super::{
    Generator, Key,
    der::{self, Element, INTEGER, OCTETS, OID, SEQUENCE, bits, sequence, tagged},
};
use crate::time::Time;

const TRUE: &[u8] = b"\x01\x01\xff";
const SERVER_AUTH: &[u8] = b"\x06\x08\x2b\x06\x01\x05\x05\x07\x03\x01";
const CLIENT_AUTH: &[u8] = b"\x06\x08\x2b\x06\x01\x05\x05\x07\x03\x02";
const COMMON_NAME: &[u8] = b"\x06\x03\x55\x04\x03";

/// The last numbers of the extensions' identifiers, which all start 2.5.29.
const SUBJECT_KEY_ID: u8 = 14;
const KEY_USAGE: u8 = 15;
const OTHER_NAMES: u8 = 17;
const BASIC_CONSTRAINTS: u8 = 19;
const AUTHORITY_KEY_ID: u8 = 35;
const EXTENDED_KEY_USAGE: u8 = 37;

/// A certificate and its key, as PEM.
#[derive(Debug)]
pub struct Certificate {
    pub cert: String,
    pub key: String,
}

#[derive(Default)]
pub struct Request<'a> {
    pub common_name: &'a str,
    pub addresses: Vec<IpAddr>,
    pub host_names: Vec<&'a str>,
    pub is_authority: bool,
    /// Seconds since 1970.
    pub valid: std::ops::Range<i64>,
    /// None for one that signs itself.
    pub issuer: Option<&'a Certificate>,
    /// None for a new one.
    pub key: Option<&'a str>,
}

/// What is needed of an existing certificate.
struct Fields {
    serial: Vec<u8>,
    subject: Vec<u8>,
    public_info: Vec<u8>,
    key_id: Option<Vec<u8>>,
    not_after: i64,
}

impl Fields {
    fn parse(pem: &str) -> Option<Self> {
        let der = der::from_pem(pem)?;
        let members = Element::read(Element::read(&der)?.content)?.members();
        let [serial, _, _, validity, subject, public_info, rest @ ..] =
            &members[usize::from(members.first()?.tag == 0xa0)..]
        else {
            return None;
        };
        let end = str::from_utf8(validity.members().get(1)?.content).ok()?;
        let century = if end.len() > 13 {
            ""
        } else if end < "50" {
            "20"
        } else {
            "19"
        };
        let extensions = rest
            .iter()
            .filter(|member| member.tag == 0xa3)
            .flat_map(|wrapper| wrapper.members())
            .flat_map(Element::members);
        let key_id = extensions.map(Element::members).find_map(|extension| match extension[..] {
            [name, .., value] if name.whole == extension_name(SUBJECT_KEY_ID) => {
                Some(Element::read(value.content)?.content.to_vec())
            }
            _ => None,
        });
        Some(Self {
            serial: serial.content.to_vec(),
            subject: subject.whole.to_vec(),
            public_info: public_info.whole.to_vec(),
            key_id,
            not_after: Time::parse("20060102150405Z", &[century, end].concat())?.unix(),
        })
    }
}

impl Generator {
    pub fn certificate(&mut self, place: &str, request: &Request<'_>) -> Result<Certificate, &'static str> {
        let key_text = request
            .key
            .map(str::to_owned)
            .or_else(|| self.key(&format!("{place} key"), "rsa", 2048))
            .unwrap_or_default();
        let key = Key::parse(&key_text)?;
        let mut serial = self.stream(place).bytes(16);
        serial[0] = serial[0] & 0x3f | 0x40;
        // A live certificate with this serial is an earlier edition of ours, so it is issued again as now asked.
        let live = self.pinned(place).map(|text| (text.to_owned(), Fields::parse(text)));
        if let Some((cert, fields)) =
            live.filter(|(_, fields)| fields.as_ref().is_none_or(|fields| fields.serial != serial))
        {
            if fields.as_ref().is_some_and(|fields| fields.public_info != key.public_info()) {
                self.mark_stale(&key_text);
            }
            request.issuer.inspect(|issuer| self.mark_stale(&issuer.cert));
            self.note_expiry(fields.map(|fields| fields.not_after));
            return Ok(Certificate { cert: self.record(place, cert), key: key_text });
        }
        let issuer = request.issuer.map(Certificate::parse).transpose()?;
        let (issuer_fields, signer) = issuer.as_ref().map_or((None, &key), |(fields, key)| (Some(fields), key));
        let body = body(request, &serial, &key, issuer_fields, signer);
        let cert =
            der::to_pem("CERTIFICATE", &sequence(&[&body, &signer.signature_algorithm(), &bits(&signer.sign(&body))]));
        let cert = self.record(place, cert);
        if issuer_fields.is_some_and(|issuer| issuer.public_info != signer.public_info()) {
            // With pins this is an adopted authority whose key is gone, which matters only if the result is used.
            if self.pins.is_empty() {
                return Err("the authority's key does not match its certificate");
            }
            self.mark_stale(&cert);
        }
        self.note_expiry(Some(request.valid.end));
        Ok(Certificate { cert, key: key_text })
    }

    fn note_expiry(&mut self, at: Option<i64>) {
        self.expiry = self.expiry.into_iter().chain(at).min();
    }
}

fn body(request: &Request<'_>, serial: &[u8], key: &Key, issuer: Option<&Fields>, signer: &Key) -> Vec<u8> {
    let subject = name(request.common_name);
    sequence(&[
        &tagged(0xa0, &tagged(INTEGER, &[2])),
        &tagged(INTEGER, serial),
        &signer.signature_algorithm(),
        issuer.map_or(&subject, |issuer| &issuer.subject),
        &sequence(&[&time(request.valid.start), &time(request.valid.end)]),
        &subject,
        &key.public_info(),
        &tagged(0xa3, &tagged(SEQUENCE, &extensions(request, key, issuer.filter(|issuer| issuer.subject != subject)))),
    ])
}

fn name(common_name: &str) -> Vec<u8> {
    let is_printable = common_name.chars().all(|c| c.is_ascii_alphanumeric() || " '()+,-./:=?".contains(c));
    let text = tagged(if is_printable { 0x13 } else { 0x0c }, common_name.as_bytes());
    if common_name.is_empty() { sequence(&[]) } else { sequence(&[&tagged(0x31, &sequence(&[COMMON_NAME, &text]))]) }
}

/// From 2050 the year has four digits, and the type is another.
fn time(seconds: i64) -> Vec<u8> {
    let text = Time::from_unix(seconds).format("20060102150405Z");
    if ("1950".."2050").contains(&&*text) { tagged(0x17, &text.as_bytes()[2..]) } else { tagged(0x18, text.as_bytes()) }
}

fn extension_name(number: u8) -> Vec<u8> {
    tagged(OID, &[0x55, 29, number])
}

fn extensions(request: &Request<'_>, key: &Key, issuer: Option<&Fields>) -> Vec<u8> {
    let mut out = Vec::new();
    let mut add = |number, is_critical, value: Vec<u8>| {
        out.extend(sequence(&[&extension_name(number), if is_critical { TRUE } else { &[] }, &tagged(OCTETS, &value)]));
    };
    // Signatures and key encipherment, and for an authority also certificates.
    add(KEY_USAGE, true, tagged(3, if request.is_authority { &[2, 0xa4] } else { &[5, 0xa0] }));
    add(EXTENDED_KEY_USAGE, false, sequence(&[SERVER_AUTH, CLIENT_AUTH]));
    add(BASIC_CONSTRAINTS, true, sequence(request.is_authority.then_some(TRUE).as_slice()));
    if request.is_authority {
        add(SUBJECT_KEY_ID, false, tagged(OCTETS, &Sha256::digest(key.public_bytes())[..20]));
    }
    if let Some(id) = issuer.and_then(|issuer| issuer.key_id.as_ref()) {
        add(AUTHORITY_KEY_ID, false, sequence(&[&tagged(0x80, id)]));
    }
    let addresses = request.addresses.iter().map(|address| match address.to_canonical() {
        IpAddr::V4(address) => tagged(0x87, &address.octets()),
        IpAddr::V6(address) => tagged(0x87, &address.octets()),
    });
    let names: Vec<_> =
        request.host_names.iter().map(|name| tagged(0x82, name.as_bytes())).chain(addresses).flatten().collect();
    if !names.is_empty() {
        add(OTHER_NAMES, request.common_name.is_empty(), tagged(SEQUENCE, &names));
    }
    out
}

impl Certificate {
    fn parse(&self) -> Result<(Fields, Key), &'static str> {
        Ok((Fields::parse(&self.cert).ok_or("the certificate is not X.509 in PEM")?, Key::parse(&self.key)?))
    }

    pub fn check(&self) -> Result<(), &'static str> {
        self.parse().map(drop)
    }

    pub fn member(&self, name: &str) -> Option<Value> {
        match name {
            "Cert" => Some(self.cert.as_str().into()),
            "Key" => Some(self.key.as_str().into()),
            _ => None,
        }
    }
}

impl Object for Certificate {
    fn type_name(&self) -> &'static str {
        "sprig.certificate"
    }

    fn display(&self) -> String {
        format!("{{{} {}}}", self.cert, self.key)
    }

    fn data(&self) -> Value {
        Map::of_fields([("Cert", self.cert.as_str().into()), ("Key", self.key.as_str().into())]).into()
    }
}
