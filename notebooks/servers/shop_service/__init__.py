"""The shop's assistant as a web service. Lesson 18 walks through it.

Read `store`, `tools`, `records`, `desk` and `api`, in that order. The chat page is in `page`.
`clerk` answers when there is no model. `hosting` and `__main__` start it.
"""
