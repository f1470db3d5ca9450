# What the frequency experiments share. This file is read before those of the platforms.
PORTABLE_SOURCES += $(call sources,bench/frequency)
