// A small font for printable ASCII.
#pragma once

#include "platform/base.h"

enum { FONT_WIDTH = 5, FONT_HEIGHT = 8 };

// Whether that dot of the character is inked. False outside the glyph.
bool font_ink(char character, size_t x, size_t y);
