// Searches a controller's tree of hubs for one device, and puts the way to it to sleep.
#pragma once

#include "drivers/usb/device.h"

#define ANY_ROOT_PORT 0

struct usb_tree {
    struct xhci xhci;
    struct usb_device path[USB_TIERS]; // the hubs on the way, then the device
    struct usb_device *found;
    bool (*wanted)(struct usb_device *device);
};

// Resets the attached controller, and offers each device to `wanted` until that takes one.
// `root_port` limits the search to one port. Without a find the controller is halted.
bool usb_search(struct usb_tree *tree, unsigned root_port);

// Suspends the device and its hubs, and halts the controller.
void usb_sleep(struct usb_tree *tree);

// False if the device has to be searched for again.
bool usb_wake(struct usb_tree *tree);
