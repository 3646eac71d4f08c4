"""A gRPC channel to a switch."""

import grpc

OPTIONS = (
    # Channels share connections by default, and with them a back-off of up to two minutes.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.max_receive_message_length", 256 << 20),
    # A failed Write reports on each of its updates, in the metadata.
    ("grpc.max_metadata_size", 4 << 20),
)


def open_channel(address: str, credentials: grpc.ChannelCredentials | None) -> grpc.aio.Channel:
    """Plain text without credentials."""
    if credentials:
        return grpc.aio.secure_channel(address, credentials, OPTIONS)
    return grpc.aio.insecure_channel(address, OPTIONS)
