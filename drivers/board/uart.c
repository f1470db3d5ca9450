#include "drivers/board/uart.h"

#include "platform/machine.h"
#include "platform/ops.h"
#include "platform/registers.h"

enum { RBR = 0, THR = 0, DLL = 0, IER = 1, DLM = 1, IIR = 2, FCR = 2, LCR = 3, MCR = 4, LSR = 5 };
enum { IER_ALL = 0x0F, IIR_FIFOS = 0xC0, LCR_8N1 = 0x03, LCR_DLAB = 0x80 };
// The trigger level is one byte, since Bochs reports no data below it.
enum { FCR_CLEAR_AND_ENABLE = 0x07, MCR_DTR_RTS = 0x03, MCR_LOOPBACK = 0x10 };
enum { LSR_DR = 0x01, LSR_THRE = 0x20, LSR_TEMT = 0x40, LSR_ABSENT = 0xFF };

#define FIFO_BYTES 16
// A management controller, or the reader of an emulator's pipe, may hold bytes up for a while.
#define STALL_US (machine.emulated ? 10000000 : 3000000)
#define SETTLE_US 50000

static uint8_t get(const struct uart *uart, size_t index)
{
    if (!uart->memory)
        return port_read(uart->port + index * uart->stride, 1);
    volatile void *at = uart->memory + index * uart->stride;
    if (uart->access_bytes == 4)
        return *(volatile uint32_t *)at;
    return uart->access_bytes == 2 ? *(volatile uint16_t *)at : *(volatile uint8_t *)at;
}

static void set(const struct uart *uart, size_t index, uint8_t value)
{
    if (!uart->memory) {
        port_write(uart->port + index * uart->stride, 1, value);
        return;
    }
    volatile void *at = uart->memory + index * uart->stride;
    if (uart->access_bytes == 4)
        *(volatile uint32_t *)at = value;
    else if (uart->access_bytes == 2)
        *(volatile uint16_t *)at = value;
    else
        *(volatile uint8_t *)at = value;
}

static bool await(const struct uart *uart, uint8_t status, uint64_t limit_us)
{
    uint64_t start = cpu_tsc(), limit = ticks_from_us(limit_us);
    for (bool late = false; !(get(uart, LSR) & status); late = cpu_tsc() - start >= limit)
        if (late)
            return false;
    return true;
}

// Loopback is no test, since some real ports fail it.
bool uart_probe(const struct uart *uart)
{
    if (get(uart, LSR) == LSR_ABSENT)
        return false;
    uint8_t enabled = get(uart, IER);
    set(uart, IER, 0);
    bool present = !(get(uart, IER) & IER_ALL);
    set(uart, IER, IER_ALL);
    present &= (get(uart, IER) & IER_ALL) == IER_ALL;
    set(uart, IER, enabled);
    return present;
}

// Sets 8N1 and, unless it is 0, the divisor. Returns the divisor in force.
static unsigned set_line(struct uart *uart, unsigned divisor)
{
    // DesignWare's UARTs ignore LCR while they have anything to send or to be read.
    await(uart, LSR_TEMT, SETTLE_US);
    set(uart, FCR, FCR_CLEAR_AND_ENABLE);
    get(uart, RBR);
    set(uart, LCR, LCR_DLAB | LCR_8N1);
    if (divisor) {
        set(uart, DLL, bits(divisor, 7, 0));
        set(uart, DLM, bits(divisor, 15, 8));
    }
    divisor = get(uart, DLM) << 8 | get(uart, DLL);
    set(uart, LCR, LCR_8N1);
    set(uart, IER, 0);
    uart->fifo_bytes = (get(uart, IIR) & IIR_FIFOS) == IIR_FIFOS ? FIFO_BYTES : 1;
    return divisor;
}

uint32_t uart_measure_clock(struct uart *uart)
{
    static const uint32_t usual_hz[] = {UART_PC_CLOCK_HZ, 3686400,   7372800,  14745600,
                                        18432000,         24000000,  48000000, 62500000,
                                        100000000,        120000000, 133333333};
    enum { DIVISOR = 16, BYTES = 64, CLOCKS = BYTES * UART_BITS_PER_BYTE * 16 * DIVISOR };
    static const char blanks[BYTES] = {[0 ... BYTES - 1] = ' '};

    unsigned divisor = set_line(uart, 0);
    set_line(uart, DIVISOR);
    set(uart, MCR, MCR_LOOPBACK);
    uint64_t start = cpu_tsc();
    uart_write(uart, blanks, sizeof blanks);
    double hz = CLOCKS / seconds_from_ticks(cpu_tsc() - start);
    set(uart, MCR, MCR_DTR_RTS);
    set_line(uart, divisor);
    for (size_t index = 0; index < ARRAY_SIZE(usual_hz); index++)
        if (__builtin_fabs(hz / usual_hz[index] - 1) < 0.04)
            return usual_hz[index];
    return 0;
}

void uart_start(struct uart *uart)
{
    // The firmware's divisor is kept if it is wanted, or if there is no telling a better one.
    unsigned divisor = set_line(uart, 0);
    if (!divisor || (uart->baud && uart->clock_hz)) {
        uint64_t baud = uart->baud ? uart->baud : UART_DEFAULT_BAUD;
        uint64_t clock_hz = uart->clock_hz ? uart->clock_hz : UART_PC_CLOCK_HZ;
        divisor = MIN(MAX((clock_hz + 8 * baud) / (16 * baud), 1), UINT16_MAX);
        set_line(uart, divisor);
    }
    uart->baud = uart->clock_hz / (16 * divisor);
    set(uart, MCR, MCR_DTR_RTS);
}

// One that has stalled gets a look, but no more waiting.
static bool ready(struct uart *uart, uint8_t status)
{
    uart->stalled = !await(uart, status, uart->stalled ? 0 : STALL_US);
    return !uart->stalled;
}

void uart_write(struct uart *uart, const char *bytes, size_t length)
{
    for (size_t sent = 0; sent < length; sent++) {
        if (sent % uart->fifo_bytes == 0 && !ready(uart, LSR_THRE))
            return;
        set(uart, THR, bytes[sent]);
    }
    // Some virtual UARTs never report TEMT, which must not cost them their place.
    if (ready(uart, LSR_THRE))
        await(uart, LSR_TEMT, uart->baud ? 2000000 * UART_BITS_PER_BYTE / uart->baud + 100 : 2000);
}

int uart_read(const struct uart *uart)
{
    uint8_t status = get(uart, LSR);
    return status != LSR_ABSENT && status & LSR_DR ? get(uart, RBR) : -1;
}
