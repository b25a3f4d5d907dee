"""A certificate authority of the tests' own."""

import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


def name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def pem_of(key):
    form = (serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return key.private_bytes(PEM, *form).decode()


class Authority:
    def __init__(self):
        self._key = ec.generate_private_key(ec.SECP256R1())
        signs_only_certificates = x509.KeyUsage(*[False] * 5, True, True, False, False)
        self.root = self._sign(
            "Test root", self._key, x509.BasicConstraints(True, None), signs_only_certificates
        )

    def issue(self, *hosts):
        """A server's key and certificate, in one PEM text."""
        key = ec.generate_private_key(ec.SECP256R1())
        names = x509.SubjectAlternativeName(map(x509.DNSName, hosts))
        return pem_of(key) + self._sign("Test server", key, names)

    def with_key(self):
        """For a proxy that issues certificates itself."""
        return pem_of(self._key) + self.root

    def _sign(self, subject, key, *extensions):
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        draft = x509.CertificateBuilder(
            issuer_name=name("Test root"),
            subject_name=name(subject),
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - day,
            not_valid_after=now + day,
        )
        for extension in [
            *extensions,
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        ]:
            draft = draft.add_extension(extension, isinstance(extension, x509.BasicConstraints))
        return draft.sign(self._key, hashes.SHA256()).public_bytes(PEM).decode()
