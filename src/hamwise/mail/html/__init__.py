"""From HTML to the text that is shown, the text that is hidden, and the links."""
