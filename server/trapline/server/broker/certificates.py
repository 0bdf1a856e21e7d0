"""The server's own certificate authority, which is all that its traps trust."""

import ipaddress
from datetime import UTC, datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from trapline.server.broker.access import kept
from trapline.server.context import Server

# A trap with no clock must connect in order to learn the time, so these hold at any date.
_SINCE, _UNTIL = datetime(1969, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)
_AUTHORITY = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "trapline authority")])
_BROKER = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "trapline broker")])
_PEM = serialization.Encoding.PEM


def authority_pem(server: Server) -> str:
    return _authority(server)[0].public_bytes(_PEM).decode()


def broker_pem(server: Server, addresses: list[str]) -> bytes:
    """A new key, and its certificate for those host names and IP addresses."""
    _, authority_key = _authority(server)
    key = ec.generate_private_key(ec.SECP256R1())
    issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(authority_key.public_key())
    builder = (
        _builder(_BROKER, key, is_authority=False)
        .add_extension(x509.SubjectAlternativeName(map(_name_of, addresses)), critical=False)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .add_extension(issuer, critical=False)
    )
    return _pem(builder.sign(authority_key, hashes.SHA256()), key)


def _authority(server: Server) -> tuple[x509.Certificate, ec.EllipticCurvePrivateKey]:
    def make() -> str:
        key = ec.generate_private_key(ec.SECP256R1())
        return _pem(
            _builder(_AUTHORITY, key, is_authority=True).sign(key, hashes.SHA256()), key
        ).decode()

    pem = kept(server, "authority", make).encode()
    key = serialization.load_pem_private_key(pem, None)
    assert isinstance(key, ec.EllipticCurvePrivateKey)
    return x509.load_pem_x509_certificate(pem), key


def _builder(
    subject: x509.Name, key: ec.EllipticCurvePrivateKey, *, is_authority: bool
) -> x509.CertificateBuilder:
    # Python 3.13 verifies strictly, and refuses a certificate that lacks any of these.
    usage = x509.KeyUsage(
        digital_signature=not is_authority,
        key_cert_sign=is_authority,
        crl_sign=is_authority,
        content_commitment=False,
        key_encipherment=False,
        data_encipherment=False,
        key_agreement=False,
        encipher_only=False,
        decipher_only=False,
    )
    return (
        x509.CertificateBuilder(_AUTHORITY, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(_SINCE)
        .not_valid_after(_UNTIL)
        .add_extension(x509.BasicConstraints(is_authority, None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    )


def _name_of(address: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(address))
    except ValueError:
        return x509.DNSName(address)


def _pem(certificate: x509.Certificate, key: ec.EllipticCurvePrivateKey) -> bytes:
    unencrypted = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    return certificate.public_bytes(_PEM) + key.private_bytes(_PEM, *unencrypted)
