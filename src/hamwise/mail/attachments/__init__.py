"""Reading inside attachments, within one `Budget` for the whole message.

`kinds` tells what a part is, and is all that ordinary mail loads. `opening` is the way in to the
rest. It turns a *container* (`signed`, `tnef`, `msg`) into MIME, which is walked like any other,
and a *document* (`pdf`, `markup`, `invitations`) into text, HTML and links.
"""
