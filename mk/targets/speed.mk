# For `make bench`: the linux platform's own objects, with the peers as one more experiment.

SPEED_SOURCES := $(call sources,tests/speed tests/speed/peers)
$(eval $(call tidy,linux,$(SPEED_SOURCES),LINUX_CFLAGS))

# Each lock again as VARIANT-NAME. The twin is the same code as the bare one, at another address.
VARIANTS := bare twin fenced fenced-bare uncounted
VARIANT_CFLAGS = $(LINUX_CFLAGS) -include tests/speed/variant.h \
	-DVARIANT_NAME='"$(word 3,$(subst /, ,$@))-$(subst _,-,$(basename $(@F)))"'
bare_CFLAGS = $(VARIANT_CFLAGS) -DBARED
twin_CFLAGS = $(bare_CFLAGS)
fenced_CFLAGS = $(VARIANT_CFLAGS) -DFENCED
fenced-bare_CFLAGS = $(fenced_CFLAGS) -DBARED
uncounted_CFLAGS = $(VARIANT_CFLAGS) -DUNCOUNTED
$(foreach each,$(VARIANTS),$(eval $(call flavour,$(each),$(HOST_CC),$(each)_CFLAGS)))
$(foreach each,fenced-bare uncounted,$(eval $(call tidy,$(each),locks/ticket.c,$(each)_CFLAGS)))

$(eval $(call program,speed,build/speed/barebench-linux,\
	$(foreach each,$(VARIANTS),$(call objects,$(each),$(EXPLORED_LOCKS))) \
	$(call objects,linux,$(LINUX_SOURCES) $(SPEED_SOURCES)),LINUX_CFLAGS))
