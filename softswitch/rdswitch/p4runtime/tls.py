"""The server's TLS credentials."""

import ssl
from pathlib import Path

import grpc

from rdcommon.errors import UserError


def server_credentials(
    cert: Path | None, key: Path | None, client_ca: Path | None
) -> grpc.ServerCredentials | None:
    """None if no file is named. With `client_ca`, clients must show a certificate."""
    if not (cert or key or client_ca):
        return None
    if not (cert and key):
        raise UserError("TLS needs both --tls-cert and --tls-key")
    try:
        pair = key.read_bytes(), cert.read_bytes()
        authority = client_ca.read_bytes() if client_ca else None
    except OSError as error:
        raise UserError(f"{error.filename}: {error.strerror}") from None
    # gRPC reports a bad file only as a failure to listen, so the ssl module tries them first.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        context.load_cert_chain(cert, key, password="")
    except ssl.SSLError:
        raise UserError(f"{cert}, {key}: not a PEM certificate and its unencrypted key") from None
    try:
        if client_ca:
            context.load_verify_locations(client_ca)
    except ssl.SSLError:
        raise UserError(f"{client_ca}: not a PEM certificate") from None
    return grpc.ssl_server_credentials([pair], authority, require_client_auth=bool(client_ca))
