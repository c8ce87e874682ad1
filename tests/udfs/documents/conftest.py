import io
import tarfile
import zipfile

import pytest

from udfs.readers import files
from udfs.records.records import InputFile, ReadOptions


class Samples:
    """Builds small files of each format, and reads them as `ingest` does."""

    @staticmethod
    def file(name, content):
        return InputFile(name, lambda: io.BytesIO(content.encode() if isinstance(content, str) else content))

    def read(self, name, content, **options):
        file = self.file(name, content)
        return list(files.read_records(file, ReadOptions(**options)))

    def reasons(self, name, content, **options):
        return [record.drop_reason for record in self.read(name, content, **options)]

    @staticmethod
    def tar(members):
        buffer = io.BytesIO()
        with tarfile.open(fileobj=buffer, mode="w") as archive:
            for name, content in members.items():
                content = content.encode() if isinstance(content, str) else content
                member = tarfile.TarInfo(name)
                member.size = len(content)
                archive.addfile(member, io.BytesIO(content))
        return buffer.getvalue()

    @staticmethod
    def epub(chapters, spine=None, metadata="", prologue="", others=None):
        items = "".join(f'<item id="{name}" href="text/{name.replace(" ", "%20")}.xhtml"/>' for name in chapters)
        entries = "".join(f'<itemref idref="{name}"/>' for name in spine or chapters)
        members = {
            "META-INF/container.xml": '<container xmlns="urn:c"><rootfile full-path="OPS/book.opf"/></container>',
            "OPS/book.opf": f'{prologue}<package xmlns="urn:p" xmlns:dc="urn:dc"><metadata>{metadata}</metadata>'
            f"<manifest>{items}</manifest><spine>{entries}</spine></package>",
        }
        for name, body in chapters.items():
            if body is not None:
                members[f"OPS/text/{name}.xhtml"] = f"{prologue}<html><head><title/></head><body>{body}</body></html>"
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w") as archive:
            for name, content in (members | (others or {})).items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
        return buffer.getvalue()

    @staticmethod
    def pdf(pages, trailer=""):
        """A page is its lines as (x, y, text) in 10-point Courier, or None for a picture."""
        objects = ["<</Type/Catalog/Pages 2 0 R>>", "", "<</Type/Font/Subtype/Type1/BaseFont/Courier>>"]
        for lines in pages:
            drawn = "".join(f"BT /F 10 Tf {x} {y} Td ({text}) Tj ET\n" for x, y, text in lines or [])
            drawn = drawn if lines is not None else "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"
            objects.append(f"<</Length {len(drawn)}>>\nstream\n{drawn}\nendstream")
            objects.append(
                "<</Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources<</Font<</F 3 0 R>>>>"
                f"/Contents {len(objects)} 0 R>>"
            )
        kids = " ".join(f"{5 + 2 * page} 0 R" for page in range(len(pages)))
        objects[1] = f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"
        text, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
        for number, body in enumerate(objects, 1):
            table += f"{len(text):010} 00000 n \n"
            text += f"{number} 0 obj\n{body}\nendobj\n"
        ending = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R{trailer}>>\nstartxref\n{len(text)}\n%%EOF\n"
        return (text + table + ending).encode()


@pytest.fixture(scope="session")
def samples():
    return Samples()
