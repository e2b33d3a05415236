"""Gives pdfium a font for Chinese, Japanese and Korean text whose own is neither embedded nor installed."""

import ctypes
import functools
import importlib.util
import re
import struct
from pathlib import Path
from typing import Any

import pypdfium2.raw as pdfium

PACKAGE = "noto-cjk-sans-otc"
FAMILY = "Noto Sans CJK"
# The font has all of these.
CJK = re.compile("[\u3001-\u303f\u3041-\u3096\u30a1-\u30ff\u3400-\u4db5\u4e00-\u9fef\uac00-\ud7a3\uff01-\uff9f]")
# The file's faces have the same characters, in each region's shapes. A face's number plus one is our handle for it.
_JAPANESE, _KOREAN, _SIMPLIFIED, _TRADITIONAL = _HANDLES = range(1, 5)
SIMPLIFIED_FACE = _SIMPLIFIED - 1
_BY_CHARSET = {
    pdfium.FXFONT_SHIFTJIS_CHARSET: _JAPANESE,
    pdfium.FXFONT_HANGEUL_CHARSET: _KOREAN,
    pdfium.FXFONT_GB2312_CHARSET: _SIMPLIFIED,
    pdfium.FXFONT_CHINESEBIG5_CHARSET: _TRADITIONAL,
}
# A font with the Identity ordering declares no language, and only its name tells.
_BY_NAME = {
    rb"Mincho|^MS[- ]?(P|UI ?)?Gothic|Meiryo|^Yu ?Gothic|^Hira|^Koz|^Heisei|^IPA": _JAPANESE,
    rb"Batang|Gulim|Dotum|Gungsuh|Malgun|Nanum|Myeongjo": _KOREAN,
    rb"MingLiU|JhengHei|DFKai|^MSung": _TRADITIONAL,
    rb"Sim(Sun|Hei|Kai|Fang)|Song|KaiTi|HeiTi|YaHei|DengXian|PingFang|^FZ|CJK|Source ?Han|[\x80-\xff]{4}": _SIMPLIFIED,
}
_WHOLE_COLLECTION = int.from_bytes(b"ttcf", "big")


def font_file() -> str | None:
    spec = importlib.util.find_spec(PACKAGE.replace("-", "_"))
    path = Path(spec.origin).with_name("NotoSansCJK-Regular.ttc") if spec and spec.origin else None
    return str(path) if path and path.is_file() else None


class _Fonts:
    """pdfium's FPDF_SYSFONTINFO: our font, in front of the system's.

    Naming font folders instead would mean restarting pdfium under any other user of it in this process. It would also
    take the first font that claims a language, which may lack half of it or come out as hairlines.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, path.stat().st_size
        with path.open("rb") as file:
            self._starts = struct.unpack(">12x4I", file.read(28))
        self._system = pdfium.FPDF_GetDefaultSystemFontInfo()
        self.table = pdfium.FPDF_SYSFONTINFO(version=1)
        types = dict(self.table._fields_)
        self.table.MapFont = types["MapFont"](self._map)
        self.table.GetFontData = types["GetFontData"](self._data)
        for name in ("EnumFonts", "GetFont", "GetFaceName", "GetFontCharset", "DeleteFont"):
            setattr(self.table, name, types[name](functools.partial(self._pass_on, name)))

    def _pass_on(self, name: str, _: object, subject: Any, *more: Any) -> Any:
        if isinstance(subject, int) and subject in _HANDLES:
            return 0
        return getattr(self._system.contents, name)(self._system, subject, *more)

    def _map(self, _: object, weight: int, italic: int, charset: int, pitch: int, face: Any, exact: Any) -> Any:
        name, system = ctypes.string_at(face), self._system.contents
        by_name = (handle for pattern, handle in _BY_NAME.items() if re.search(pattern, name, re.IGNORECASE))
        if ours := _BY_CHARSET.get(charset) or next(by_name, None):
            # A Latin font's name over CJK text is common, and the system's font of that name would show nothing.
            installed = system.GetFont(self._system, face)
            return installed if installed and self._is_cjk(installed) else ours
        return system.MapFont(self._system, weight, italic, charset, pitch, face, exact)

    def _is_cjk(self, font: int) -> bool:
        table = (ctypes.c_ubyte * 128)()
        self._system.contents.GetFontData(self._system, font, int.from_bytes(b"OS/2", "big"), table, len(table))
        # Bits 17 to 21 of ulCodePageRange1.
        return bool(table[79] & 0b111110)

    def _data(self, _: object, font: int, table: int, buffer: Any, room: int) -> int:
        if font > _HANDLES[-1]:
            return int(self._system.contents.GetFontData(self._system, font, table, buffer, room))
        if table not in (0, _WHOLE_COLLECTION):
            return 0
        # pdfium tells which face is meant by how much shorter it is than the collection.
        start = 0 if table else self._starts[font - 1]
        if buffer and room:
            with self._path.open("rb") as file:
                file.seek(start)
                file.readinto((ctypes.c_ubyte * room).from_address(ctypes.addressof(buffer.contents)))
        return self._size - start


@functools.cache
def install() -> object:
    """Call it under the pdfium lock. The cache keeps the callbacks alive."""
    if (path := font_file()) is None:
        return None
    fonts = _Fonts(Path(path))
    pdfium.FPDF_SetSystemFontInfo(fonts.table)
    return fonts
