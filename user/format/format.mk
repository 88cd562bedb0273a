# SPDX-License-Identifier: GPL-2.0
PACKAGES_lint += node-typescript
PACKAGES_test += chromium chromium-driver python3-selenium fonts-dejavu-core runc

$(BUILD)/user/format/html/page.o: user/format/html/page.css user/format/html/page.js

.PHONY: lint-page
lint: lint-page
lint-page: | $(AFTER_DEPS)
	$(Q)tsc --allowJs --checkJs --strict --noEmit --skipLibCheck --target es2020 \
		user/format/html/page.js
