// The headers that TMD and MCP read, after a segment's or a datagram's ports.
#pragma once

// What follows the ports, as far as TMD's flag. Accurate ECN has the last bit of `reserved`.
header tcp_h {
    bit<64> numbers;
    bit<4>  data_offset;
    bit<1>  slow_start;
    bit<3>  reserved;
}

header udp_h {
    bit<16> length;
    bit<16> checksum;
}

// Begins the UDP payload of MCP's data packets. Its bits are followed by their complement, so that
// rewriting both leaves the UDP checksum as it was.
header rd_shim_h {
    bit<32> magic;
    bit<16> bits;  // from the lowest: this-path, fairing, two of code, and "seen by an MCP link"
    bit<16> complement;
}

struct fifo_headers_t {
#if RD_WITH_TMD
    tcp_h     tcp;
#endif
#if RD_WITH_MCP
    udp_h     udp;
    rd_shim_h shim;
#endif
}
