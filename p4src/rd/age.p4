// Times the span since an event.
#pragma once
#include <rd_target.p4>

// Gives the age of a cell's stamp, which is zero if the event `happens` now.
control RdAges(in rd_cell_t index, in bool happens, in rd_stamp_t stamp, out rd_stamp_t age)(
    bit<32> size)
{
    RD_CELLS(rd_stamp_t, size) cells;

    RD_UPDATE(renew, cells, rd_stamp_t, index, rd_stamp_t, age,
        cell = stamp;)

    RD_UPDATE(read, cells, rd_stamp_t, index, rd_stamp_t, age,
        result = stamp - cell;)

    apply {
        if (happens) {
            renew();
        } else {
            read();
        }
    }
}
