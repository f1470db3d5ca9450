// A polled UART of the 16550 family, in I/O space or in memory: 8 bits, no parity, one stop bit,
// no flow control.
#pragma once

#include "platform/base.h"

#define UART_PC_CLOCK_HZ 1843200
#define UART_DEFAULT_BAUD 115200
#define UART_BITS_PER_BYTE 10

struct uart {
    // Set by the caller.
    volatile uint8_t *memory; // NULL: at `port`
    uint16_t port;
    unsigned stride;       // bytes from one register to the next
    unsigned access_bytes; // in memory: 1, 2 or 4
    uint32_t clock_hz;     // 0: unknown
    uint32_t baud;         // 0: as the firmware left it

    unsigned fifo_bytes;
    bool stalled; // it stopped taking bytes, which are dropped until it does again
};

// Whether a UART answers there. Its registers are left as they were.
bool uart_probe(const struct uart *uart);

// Times its transmitter in loopback. 0 unless that points to a clock that UARTs are built with.
uint32_t uart_measure_clock(struct uart *uart);

// Afterwards `baud` is the rate in force, or 0 if that is unknown.
void uart_start(struct uart *uart);

// Returns when the last bit has left, or the UART has stalled.
void uart_write(struct uart *uart, const char *bytes, size_t length);

// The next byte, or -1 if none has come.
int uart_read(const struct uart *uart);
