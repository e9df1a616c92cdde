"""An eyaml key, and values encrypted to it."""

import base64
import datetime

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.hazmat.primitives.serialization import pkcs7


class KeyPair:
    def __init__(self):
        key = rsa.generate_private_key(65537, 2048)
        name, now = x509.Name.from_rfc4514_string("CN=eyaml"), datetime.datetime.now(datetime.UTC)
        self.certificate = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now).sign(key, hashes.SHA256())
        form = serialization.PrivateFormat.TraditionalOpenSSL
        self.pem = key.private_bytes(serialization.Encoding.PEM, form, serialization.NoEncryption())

    def encrypt(self, data):
        builder = pkcs7.PKCS7EnvelopeBuilder().set_data(data).add_recipient(self.certificate)
        der = builder.encrypt(serialization.Encoding.DER, [pkcs7.PKCS7Options.Binary])
        return f"ENC[PKCS7,{base64.b64encode(der).decode()}]"
