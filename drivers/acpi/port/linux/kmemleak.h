// Linux has ACPICA tell its leak detector about some objects.
#pragma once

#define kmemleak_not_leak(object) ((void)(object))
