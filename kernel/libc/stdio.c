#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

struct output {
    char *buffer;
    size_t size, length;
};

struct conversion {
    bool left, zeros, alternate;
    const char *positive; // what stands before a signed number that is not negative
    int width, precision; // a negative precision is none
    unsigned bits;        // of an integer argument
};

static void put(struct output *output, char character)
{
    if (output->length + 1 < output->size)
        output->buffer[output->length] = character;
    output->length++;
}

static void repeat(struct output *output, char character, int count)
{
    while (count-- > 0)
        put(output, character);
}

static void put_field(struct output *output, const struct conversion *conversion,
                      const char *prefix, int zeros, const char *text, size_t length)
{
    int padding = conversion->width - (int)(strlen(prefix) + length) - zeros;
    repeat(output, ' ', conversion->left ? 0 : padding);
    while (*prefix)
        put(output, *prefix++);
    repeat(output, '0', zeros);
    while (length--)
        put(output, *text++);
    repeat(output, ' ', conversion->left ? padding : 0);
}

static void put_integer(struct output *output, const struct conversion *conversion, char kind,
                        uint64_t value)
{
    const char *prefix = "";
    uint64_t mask = UINT64_MAX >> (64 - conversion->bits);
    value &= mask;
    if (kind == 'd' || kind == 'i') {
        bool negative = value > mask / 2;
        prefix = negative ? "-" : conversion->positive;
        value = negative ? -value & mask : value;
    } else if (kind == 'p' || (conversion->alternate && value && kind != 'u')) {
        prefix = kind == 'X' ? "0X" : kind == 'o' ? "0" : "0x";
    }

    unsigned base = strchr("xXp", kind) ? 16 : kind == 'o' ? 8 : 10;
    char digits[22], *first = digits + sizeof digits;
    for (; value; value /= base)
        *--first = (kind == 'X' ? "0123456789ABCDEF" : "0123456789abcdef")[value % base];
    int length = (int)(digits + sizeof digits - first);

    int least = conversion->precision < 0 ? 1 : conversion->precision;
    int filled = conversion->width - (int)strlen(prefix);
    if (conversion->zeros && !conversion->left && conversion->precision < 0 && filled > least)
        least = filled;
    put_field(output, conversion, prefix, least > length ? least - length : 0, first, length);
}

static int read_amount(const char **format, va_list *arguments)
{
    if (**format == '*') {
        ++*format;
        return va_arg(*arguments, int);
    }
    int amount = 0;
    while (**format >= '0' && **format <= '9')
        amount = 10 * amount + *(*format)++ - '0';
    return amount;
}

// Reads what stands between the % and the conversion's letter.
static struct conversion read_conversion(const char **format, va_list *arguments)
{
    size_t flags = strspn(*format, "-0#+ ");
    struct conversion conversion = {
        .left = memchr(*format, '-', flags),
        .zeros = memchr(*format, '0', flags),
        .alternate = memchr(*format, '#', flags),
        .positive = memchr(*format, ' ', flags) ? " " : "",
        .precision = -1,
        .bits = 32,
    };
    if (memchr(*format, '+', flags))
        conversion.positive = "+";
    *format += flags;

    conversion.width = read_amount(format, arguments);
    if (conversion.width < 0) {
        conversion.left = true;
        conversion.width = -conversion.width;
    }
    if (**format == '.') {
        ++*format;
        conversion.precision = read_amount(format, arguments);
    }
    for (; **format && strchr("hlzjt", **format); ++*format)
        conversion.bits = **format == 'h' && conversion.bits > 8 ? conversion.bits / 2 : 64;
    if (**format == 'p')
        conversion.bits = 64;
    return conversion;
}

static void convert(struct output *output, const char **format, va_list *arguments)
{
    struct conversion conversion = read_conversion(format, arguments);
    char kind = **format;
    if (!kind)
        return;
    ++*format;
    if (kind == 's') {
        const char *text = va_arg(*arguments, const char *);
        text = text ? text : "(null)";
        size_t limit = conversion.precision < 0 ? INT32_MAX : conversion.precision;
        put_field(output, &conversion, "", 0, text, strnlen(text, limit));
    } else if (kind == 'c') {
        char character = (char)va_arg(*arguments, int);
        put_field(output, &conversion, "", 0, &character, 1);
    } else if (strchr("diuoxXp", kind)) {
        // The ABI gives each integer argument 64 bits; put_integer drops the spare ones.
        put_integer(output, &conversion, kind, va_arg(*arguments, uint64_t));
    } else {
        put(output, '%');
        if (kind != '%')
            put(output, kind);
    }
}

int vsnprintf(char *restrict buffer, size_t size, const char *restrict format, va_list arguments)
{
    struct output output = {buffer, size, 0};
    va_list rest;
    va_copy(rest, arguments);
    for (const char *at = format; *at;) {
        char character = *at++;
        if (character == '%')
            convert(&output, &at, &rest);
        else
            put(&output, character);
    }
    va_end(rest);
    if (size)
        buffer[output.length < size ? output.length : size - 1] = '\0';
    return (int)output.length;
}

int snprintf(char *restrict buffer, size_t size, const char *restrict format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
    return length;
}

int sprintf(char *restrict buffer, const char *restrict format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(buffer, INT32_MAX, format, arguments);
    va_end(arguments);
    return length;
}
