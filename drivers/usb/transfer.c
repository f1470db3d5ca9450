// Control and bulk transfers, and putting a pipe in order after one has failed (xHCI 4.10, 4.11).
#include "drivers/usb/device.h"

enum { ISP = 1 << 2, IOC = 1 << 5, IDT = 1 << 6, DIR_IN = 1 << 16 };
enum { TRT_OUT = 2 << 16, TRT_IN = 3 << 16 };
enum { SP = 1 << 23 };
enum { ENDPOINT_HALT = 0 };

#define CONTROL_LIMIT_MS 5000

static enum completion tell_endpoint(struct usb_device *device, enum pipe pipe, uint32_t control,
                                     uint64_t parameter)
{
    control |= endpoint_index(device, pipe) << 16 | device->slot << 24;
    return xhci_command(device->xhci, (struct trb){parameter, 0, control}, NULL);
}

void usb_stop_endpoints(struct usb_device *device, bool suspending)
{
    for (enum pipe pipe = 0; pipe < PIPES; pipe++) {
        if (device->endpoints[pipe].running)
            tell_endpoint(device, pipe, TRB_TYPE(TRB_STOP_ENDPOINT) | (suspending ? SP : 0), 0);
        device->endpoints[pipe].running = false;
    }
}

// An error has halted the endpoint, and silence has left it running. Each state refuses the
// other's command. What is left on the ring must never be sent: its buffer is about to be reused.
static void drop_transfer(struct usb_device *device, enum pipe pipe, enum completion code)
{
    struct endpoint *endpoint = &device->endpoints[pipe];
    bool silent = code == CODE_NO_ANSWER;
    uint32_t stop = TRB_TYPE(TRB_STOP_ENDPOINT), reset = TRB_TYPE(TRB_RESET_ENDPOINT);
    if (tell_endpoint(device, pipe, silent ? stop : reset, 0) != CODE_SUCCESS)
        tell_endpoint(device, pipe, silent ? reset : stop, 0);
    endpoint->running = false;
    if (tell_endpoint(device, pipe, TRB_TYPE(TRB_SET_TR_DEQUEUE), ring_position(&endpoint->ring)) !=
        CODE_SUCCESS)
        device->xhci->broken = true;
}

// Runs the ring up to the TRB at `last`. The one at `data` carries `bytes`.
static int finish(struct usb_device *device, enum pipe pipe, uint64_t data, uint64_t last,
                  size_t bytes, unsigned limit_ms)
{
    uint64_t patience_us = UINT64_C(1000) * limit_ms;
    enum completion failure = CODE_NO_ANSWER;
    size_t moved = bytes;
    device->endpoints[pipe].running = true;
    xhci_ring_doorbell(device->xhci, device->slot, endpoint_index(device, pipe));
    for (struct trb event;
         xhci_next_event(device->xhci, device->root_port, &patience_us, &event);) {
        if (bits(event.control, 15, 10) != TRB_TRANSFER_EVENT ||
            bits(event.control, 31, 24) != device->slot ||
            bits(event.control, 20, 16) != endpoint_index(device, pipe))
            continue;
        enum completion code = bits(event.status, 31, 24);
        if (code >= CODE_STOPPED && code <= CODE_STOPPED_SHORT_PACKET)
            continue; // a late answer to Stop Endpoint
        if (code != CODE_SUCCESS && code != CODE_SHORT_PACKET) {
            failure = code;
            break;
        }
        // Some controllers call a short transfer a success, so the length decides.
        if (event.parameter == data)
            moved = MIN(moved, bytes - MIN(bytes, bits(event.status, 23, 0)));
        if (event.parameter == last)
            return (int)moved;
    }
    drop_transfer(device, pipe, failure);
    return failure == CODE_STALL ? USB_STALLED : USB_FAILED;
}

int usb_control(struct usb_device *device, unsigned request, unsigned value, unsigned index,
                unsigned bytes)
{
    if (device->xhci->broken)
        return USB_FAILED;
    struct ring *ring = &device->endpoints[PIPE_CONTROL].ring;
    bool in = bytes && request & 0x80;
    uint64_t setup = request | value << 16 | (uint64_t)index << 32 | (uint64_t)bytes << 48;
    uint32_t transfer_type = in ? TRT_IN : bytes ? TRT_OUT : 0;
    ring_push(ring, (struct trb){setup, 8, TRB_TYPE(TRB_SETUP_STAGE) | IDT | transfer_type});
    uint64_t data = 0;
    if (bytes)
        data = ring_push(ring, (struct trb){(uint64_t)usb_buffer(device), bytes,
                                            TRB_TYPE(TRB_DATA_STAGE) | (in ? DIR_IN | ISP : 0)});
    uint64_t status =
        ring_push(ring, (struct trb){0, 0, TRB_TYPE(TRB_STATUS_STAGE) | IOC | (in ? 0 : DIR_IN)});
    return finish(device, PIPE_CONTROL, data, status, bytes, CONTROL_LIMIT_MS);
}

int usb_bulk(struct usb_device *device, enum pipe pipe, size_t offset, size_t bytes,
             unsigned limit_ms)
{
    if (device->xhci->broken)
        return USB_FAILED;
    struct trb normal = {(uint64_t)usb_buffer(device) + offset, bytes,
                         TRB_TYPE(TRB_NORMAL) | IOC | (pipe == PIPE_IN ? ISP : 0)};
    uint64_t address = ring_push(&device->endpoints[pipe].ring, normal);
    return finish(device, pipe, address, address, bytes, limit_ms);
}

bool usb_clear_halt(struct usb_device *device, enum pipe pipe)
{
    return usb_control(device, CLEAR_ENDPOINT_FEATURE, ENDPOINT_HALT,
                       device->endpoints[pipe].address, 0) == 0;
}
