#include "drivers/board/screen.h"

#include <string.h>

#include "drivers/board/font.h"
#include "platform/registers.h"

enum { CELL_WIDTH = FONT_WIDTH + 1, CELL_HEIGHT = FONT_HEIGHT + 2 };
enum { LEAST_COLUMNS = 80, LEAST_ROWS = 30 }; // the letters are as large as still allows these
enum { CRTC_INDEX = 0x3D4, CRTC_CURSOR_START = 0x0A, CURSOR_OFF = 0x20 };

#define BLANK (STYLE_PLAIN << 8 | ' ')

unsigned screen_columns, screen_rows;

static struct framebuffer mode;
static volatile uint8_t *pixels;
static size_t scale;
// What the screen shows. Reading video memory is very slow, and so is drawing what is there.
static uint16_t cells[SCREEN_ROWS_MAX][SCREEN_COLUMNS_MAX];

// A VGA colour's bits are intensity, red, green and blue.
static uint32_t pixel_of(unsigned color)
{
    uint32_t pixel = 0;
    for (unsigned channel = 0; channel < 3; channel++) {
        uint64_t thirds = 2 * (color >> (2 - channel) & 1) + (color >> 3 & 1);
        struct color_field field = mode.colors[channel];
        if (field.position + field.size <= 32)
            pixel |= (BIT(field.size) - 1) * thirds / 3 << field.position;
    }
    return pixel;
}

static void draw_glyph(size_t row, size_t column, uint16_t cell)
{
    uint32_t ink = pixel_of(bits(cell, 11, 8)), paper = pixel_of(bits(cell, 15, 12));
    for (size_t y = 0; y < CELL_HEIGHT * scale; y++) {
        volatile uint8_t *at = pixels + (row * CELL_HEIGHT * scale + y) * mode.pitch +
                               column * CELL_WIDTH * scale * mode.pixel_bytes;
        for (size_t x = 0; x < CELL_WIDTH * scale; x++, at += mode.pixel_bytes) {
            uint32_t pixel = font_ink((char)cell, x / scale, y / scale - 1) ? ink : paper;
            if (mode.pixel_bytes == 4)
                *(volatile uint32_t *)at = pixel;
            else
                for (unsigned byte = 0; byte < mode.pixel_bytes; byte++)
                    at[byte] = pixel >> 8 * byte;
        }
    }
}

static void draw(size_t row, size_t column, uint16_t cell)
{
    if (cells[row][column] == cell)
        return;
    cells[row][column] = cell;
    if (mode.kind == FRAMEBUFFER_TEXT)
        *(volatile uint16_t *)(pixels + row * mode.pitch + 2 * column) = cell;
    else
        draw_glyph(row, column, cell);
}

// Write-combined stores must not trail into a window.
static void drain(void)
{
    __asm__ volatile("sfence" ::: "memory");
}

void screen_start(const struct framebuffer *framebuffer, void *memory)
{
    mode = *framebuffer;
    pixels = memory;
    unsigned columns = mode.width, rows = mode.height;
    if (mode.kind == FRAMEBUFFER_TEXT) {
        port_write(CRTC_INDEX, 2, CURSOR_OFF << 8 | CRTC_CURSOR_START);
    } else if (mode.kind == FRAMEBUFFER_RGB && mode.pixel_bytes >= 2 && mode.pixel_bytes <= 4 &&
               mode.pitch / mode.pixel_bytes >= mode.width) {
        scale = MAX(1, MIN(columns / CELL_WIDTH / LEAST_COLUMNS, rows / CELL_HEIGHT / LEAST_ROWS));
        columns /= CELL_WIDTH * scale;
        rows /= CELL_HEIGHT * scale;
        memset(memory, 0, (size_t)mode.pitch * mode.height);
        for (size_t row = 0; row < SCREEN_ROWS_MAX; row++)
            for (size_t column = 0; column < SCREEN_COLUMNS_MAX; column++)
                cells[row][column] = BLANK;
    } else {
        return;
    }
    screen_columns = MIN(columns, SCREEN_COLUMNS_MAX);
    screen_rows = MIN(rows, SCREEN_ROWS_MAX);
    for (unsigned row = 0; row < screen_rows; row++)
        screen_write_row(row, STYLE_PLAIN, "");
}

void screen_write_row(unsigned row, enum style style, const char *text)
{
    for (size_t column = 0; row < screen_rows && column < screen_columns; column++) {
        while (((uint8_t)*text & 0xC0) == 0x80)
            text++; // the later bytes of a UTF-8 character
        uint8_t character = *text ? *text++ : ' ';
        uint16_t cell = style << 8 | (character >= ' ' && character <= '~' ? character : '?');
        draw(row, column, character == ' ' && style >> 4 == 0 ? BLANK : cell);
    }
    drain();
}

void screen_scroll(unsigned top)
{
    for (size_t row = top; row + 1 < screen_rows; row++)
        for (size_t column = 0; column < screen_columns; column++)
            draw(row, column, cells[row + 1][column]);
    drain();
}
