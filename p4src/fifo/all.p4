// Asks for every policy of this folder. Include it before any other file.
#pragma once

#define RD_WITH_RED 1
#define RD_WITH_RIO 1
#define RD_WITH_TMD 1
#define RD_WITH_MCP 1
