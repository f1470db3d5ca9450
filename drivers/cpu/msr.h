// The registers that more than one driver uses.
#pragma once

#define MSR_PLATFORM_INFO 0xCE
#define IA32_MISC_ENABLE 0x1A0
#define MSR_AMD_HWCR 0xC0010015
#define MSR_AMD_PSTATE_CUR_LIM 0xC0010061
