"""From HTML to the text that is shown, the text that is hidden, and the links.

`layout.HtmlReader` is the way in. It asks `tags` what each tag means, and `style_sheets` and
`styles` whether the text inside can be seen.
"""
