// A `reply` record that is only a line of text.
#pragma once

#include "platform/record.h"

#define REPLY(command, ...) \
    (record_begin("reply"), record_text("command", command), record_format("text", __VA_ARGS__), \
     record_end())
