// ACPICA includes this for overrides of its OS interface. There are none.
#pragma once
