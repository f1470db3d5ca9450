# The explorer: every lock's source, against the operations and waits of tests/locks/explorer.

EXPLORER_SOURCES := $(call sources,tests/locks/explorer)
EXPLORED_LOCKS := $(shell grep -l '^DEFINE_.*LOCK' locks/*.c)
# Its own headers come first.
EXPLORE_CFLAGS := -Itests/locks/explorer/include $(BASE_CFLAGS) -DPLATFORM_VIRTUAL

$(eval $(call flavour,explore,$(HOST_CC),EXPLORE_CFLAGS))
$(eval $(call tidy,explore,$(EXPLORER_SOURCES),EXPLORE_CFLAGS))

# The tests link this with locks that they have planted faults in.
testing: build/testing/explorer.a
build/testing/explorer.a: \
		$(call objects,explore,$(EXPLORER_SOURCES) kernel/threads/stack_switch.c)
	@mkdir -p $(@D)
	@rm -f $@ && $(AR) rcs $@ $^

testing: build/testing/explore
build/testing/explore: $(call objects,explore,$(EXPLORED_LOCKS)) build/testing/explorer.a
	@$(HOST_CC) $^ -o $@

# What is no lock: each file is a program of its own.
OTHERS_EXPLORED := $(call sources,tests/locks/explored)
$(eval $(call tidy,explore,$(OTHERS_EXPLORED),EXPLORE_CFLAGS))
OTHER_EXPLORERS := $(OTHERS_EXPLORED:tests/locks/explored/%.c=build/testing/explore-%)
testing: $(OTHER_EXPLORERS)
$(OTHER_EXPLORERS): build/testing/explore-%: build/obj/explore/tests/locks/explored/%.o \
		build/testing/explorer.a
	@$(HOST_CC) $^ -o $@
