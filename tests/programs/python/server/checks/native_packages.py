import io
import tempfile
import warnings
from datetime import datetime, timedelta

import jsonschema
import numpy
import pydantic
import regex
import yaml
from lxml import etree, html, objectify
from PIL import Image, ImageDraw, ImageFont

from . import raises


def pydantic_validates_and_reads_the_clock():
    past = pydantic.TypeAdapter(pydantic.PastDatetime)
    assert past.validate_python("2020-01-02T03:04:05Z").day == 2
    with raises(pydantic.ValidationError, "in the past"):
        past.validate_python(datetime.now() + timedelta(days=2))
    assert pydantic.TypeAdapter(int).validate_json("1" + "0" * 30) == 10**30


def jsonschema_follows_references():
    schema = {"$defs": {"small": {"maximum": 3}}, "items": {"$ref": "#/$defs/small"}}
    with raises(jsonschema.ValidationError, "4 is greater"):
        jsonschema.validate([1, 4], schema)


def numpy_computes():
    assert numpy.allclose(numpy.linalg.solve([[3, 1], [1, 2]], [9, 8]), [2, 3])
    assert numpy.allclose(numpy.fft.fft([1, 0, 1, 0]), [2, 0, 2, 0])
    assert numpy.random.default_rng(1).integers(100, size=3, dtype="int64").tolist() == [47, 51, 75]
    assert numpy.unique(numpy.array(["b", "a", "b"])).tolist() == ["a", "b"]
    assert str(numpy.longdouble("1.5") * 3) == "4.5"
    with raises(numpy.linalg.LinAlgError, "Singular"):
        numpy.linalg.inv([[1, 1], [1, 1]])


def a_native_setter_with_too_few_parameters_works():
    array = numpy.zeros(2, "int32")
    with warnings.catch_warnings(action="ignore"):
        array.dtype = "int16"
    assert array.shape == (4,)


def numpy_saves_and_loads_a_file():
    with tempfile.TemporaryFile() as file:
        numpy.save(file, numpy.arange(3))
        numpy.array([0.5, 1e30], numpy.longdouble).tofile(file, " ")
        file.seek(0)
        assert numpy.load(file).tolist() == [0, 1, 2]
        assert numpy.fromfile(file, sep=" ").tolist() == [0.5, 1e30]


def lxml_parses_and_transforms():
    assert html.fromstring(b"<meta charset=windows-1252><p>caf\xe9 \x80").xpath("string(//p)") == "café €"
    sheet = """<stylesheet version="1.0" xmlns="http://www.w3.org/1999/XSL/Transform"><output method="text"/>
        <template match="/"><value-of select="sum(//b)"/></template></stylesheet>"""
    assert str(etree.XSLT(etree.XML(sheet))(etree.XML("<a><b>1</b><b>2.5</b></a>"))) == "3.5"
    assert objectify.fromstring("<a><b>1</b></a>").b + 1 == 2
    with raises(etree.XMLSyntaxError, "mismatch"):
        etree.XML("<a></b>")


def regex_knows_unicode():
    assert regex.findall(r"\p{Greek}+|\X", "αβ é") == ["αβ", " ", "é"]


def pillow_draws_and_saves_and_survives_a_damaged_file():
    image = Image.new("RGB", (400, 400), "white")
    ImageDraw.Draw(image).text((0, 0), "g@", "black", ImageFont.load_default(300))
    assert image.convert("L").getextrema() == (0, 255)
    for format in ("PNG", "GIF", "WEBP", "JPEG"):
        image.save(file := io.BytesIO(), format)
        assert min(Image.open(file).convert("RGB").resize((40, 40)).getpixel((39, 39))) > 240
    # libjpeg leaves through `longjmp` when it finds a table missing.
    with raises(OSError, "broken data stream"):
        Image.open(io.BytesIO(file.getvalue().replace(b"\xff\xdb", b"\xff\xfe"))).load()


def a_package_falls_back_to_its_own_python():
    assert yaml.safe_load("a: [1]") == {"a": [1]}
