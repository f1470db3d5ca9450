// Rows of text on a framebuffer or in VGA text mode. Nothing happens between calls.
#pragma once

#include "platform/base.h"

#define SCREEN_COLUMNS_MAX 160
#define SCREEN_ROWS_MAX 64

struct color_field {
    uint8_t position, size; // in bits
};

struct framebuffer {
    enum { FRAMEBUFFER_NONE, FRAMEBUFFER_TEXT, FRAMEBUFFER_RGB } kind;
    uint64_t address;
    uint32_t pitch;         // bytes from one line to the next
    uint32_t width, height; // in pixels, or in characters
    unsigned pixel_bytes;
    struct color_field colors[3]; // red, green, blue
};

// VGA attributes: the background's colour, then the text's.
enum style {
    STYLE_PLAIN = 0x07,
    STYLE_BRIGHT = 0x0F,
    STYLE_GOOD = 0x0A,
    STYLE_WARNING = 0x0E,
    STYLE_TITLE = 0x1F,
    STYLE_ALARM = 0x4F,
};

// Both 0 without a screen.
extern unsigned screen_columns, screen_rows;

// Clears the screen. `memory` is where the framebuffer is mapped.
void screen_start(const struct framebuffer *framebuffer, void *memory);

// Replaces a row. What does not fit is left out, and what is not ASCII shows as '?'.
void screen_write_row(unsigned row, enum style style, const char *text);

// Moves the rows below `top` up by one.
void screen_scroll(unsigned top);
