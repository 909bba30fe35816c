"""Pages that scripts render. Only browser.py and tab.py import Playwright, and only once a page needs them."""
