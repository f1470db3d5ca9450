// A USB device in a slot of the controller, with its control pipe and two bulk pipes.
// All data passes through the controller's one buffer.
#pragma once

#include "drivers/usb/xhci.h"

struct endpoint {
    uint8_t address; // with the direction in bit 7
    uint8_t max_burst;
    uint16_t max_packet; // 0: the device has no such pipe
    struct ring ring;
    bool running;
};

struct usb_device {
    struct xhci *xhci;
    struct usb_device *hub; // NULL on a root port
    unsigned port;          // of that hub
    enum usb_speed speed;
    unsigned tier, root_port, slot;
    unsigned hub_ports, think_time; // if it is a hub itself
    uint8_t class;
    struct endpoint endpoints[PIPES];
};

// bmRequestType and bRequest.
#define REQUEST(type, request) ((type) | (request) << 8)
enum {
    GET_DESCRIPTOR = REQUEST(0x80, 6),
    SET_CONFIGURATION = REQUEST(0x00, 9),
    CLEAR_ENDPOINT_FEATURE = REQUEST(0x02, 1),
};
enum {
    DESCRIPTOR_DEVICE = 1,
    DESCRIPTOR_CONFIGURATION = 2,
    DESCRIPTOR_INTERFACE = 4,
    DESCRIPTOR_ENDPOINT = 5,
    DESCRIPTOR_COMPANION = 0x30,
};

// A transfer gives the number of bytes that it moved, or one of these.
enum { USB_FAILED = -1, USB_STALLED = -2 };

static inline uint8_t *usb_buffer(const struct usb_device *device)
{
    return device->xhci->memory->buffer;
}

// Gives an address to the device on a port that was just reset. The caller has filled in `xhci`,
// `hub`, `port` and `speed`. usb_close is due even if this fails.
bool usb_open(struct usb_device *device);
void usb_close(struct usb_device *device);

// Reads the first configuration's descriptors, and gives their length.
int usb_read_configuration(struct usb_device *device);

// Tells the controller of the bulk endpoints, or that the device is a hub. Endpoints that it knew
// before start afresh, their data toggles too.
bool usb_configure(struct usb_device *device);

// Lets the controller forget the rings, as it must before a port is suspended.
void usb_stop_endpoints(struct usb_device *device, bool suspending);

// After a failure the controller's end of the pipe is ready again; the device's may be halted.
int usb_control(struct usb_device *device, unsigned request, unsigned value, unsigned index,
                unsigned bytes);
int usb_bulk(struct usb_device *device, enum pipe pipe, size_t offset, size_t bytes,
             unsigned limit_ms);
bool usb_clear_halt(struct usb_device *device, enum pipe pipe);

// The Device Context Index (xHCI 4.5.1).
static inline unsigned endpoint_index(const struct usb_device *device, enum pipe pipe)
{
    return 2 * (device->endpoints[pipe].address & 0xF) + (pipe != PIPE_OUT);
}
