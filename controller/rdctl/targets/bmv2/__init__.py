"""BMv2's simple_switch_grpc, with Linux HTB as its traffic manager."""
