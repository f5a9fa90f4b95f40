"""From HTML to the text that is shown, the text that is hidden, and the links.

`layout.HtmlReader` is the way in. It asks `tags` what each tag means, and keeps the open ones in
`elements`. `style_sheets` finds the rules that select them, `styles` reads the declarations, and
`looks` says whether the text inside can be seen. `text` gathers it accordingly.

Constants are marked `Final` because compiled code would otherwise look each one up at every use.
"""
