"""From files, folders and URLs to documents.

An input is a file, a folder, an http or https URL, or a URL in a store. A file that is named twice, or reached by a
link too, counts once. Folders are searched to any depth, in natural order (`p2` before `p10`).

- A file whose content or extension is PDF, TIFF, PNG, JPEG, WebP or BMP: It is read, or named as an error if it is
  damaged or locked.
- A document in another format, such as `.ofd`, `.docx` or `.heic`, or an archive: It is named as an error, and the exit
  code is 1.
- Text, such as `.txt`, `.json` or `.csv`; hidden files; thumbnail and recycling folders; links that lead upwards; the
  output folder: They are left out quietly.
- Any other file: One notice names the first few.

A name mirrors the input and keeps its extension, so `a.png` and `a.pdf` never clash. Some inputs, and the names that
they give:

- `scans`: `2024/a.png`.
- `scans letters`: `scans/2024/a.png`, `letters/b.pdf`.
- `x/a.png y/a.png z/b.png`: `x/a.png`, `y/a.png`, `b.png`.
- `https://scans.example/in/a.pdf`: `scans.example/in/a.pdf`.

A hash is added (`a~3f1c9e0b7a52.png`) where names differ only in case, are too long, are not UTF-8, have characters
that Windows forbids, or come from a URL with a query.
"""
