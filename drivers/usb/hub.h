// External hubs (USB 2.0 chapter 11, USB 3.2 chapter 10). Their ports are polled by request.
#pragma once

#include "drivers/usb/device.h"

#define CLASS_HUB 9

// Configures an open hub and powers its ports.
bool hub_start(struct usb_device *hub);

bool hub_port_connected(struct usb_device *hub, unsigned port);
enum usb_speed hub_port_reset(struct usb_device *hub, unsigned port);

// Cuts off a device whose address is about to be given to another. False if it may still listen.
bool hub_port_disable(struct usb_device *hub, unsigned port);

// A USB 2 hub passes a suspend on to its ports. A USB 3 hub has to be told.
bool hub_suspend_ports(struct usb_device *hub);
bool hub_port_resume(struct usb_device *hub, unsigned port);
