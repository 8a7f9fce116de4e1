"""A model with the files that it reads, in a folder of its own."""

import cmlang
from tests.resolve.marks import errors_of
from tests.tables.samples import write_xlsx


class Folder:
    def __init__(self, path):
        self.path, self.model = path, str(path / "model.cm")

    def write(self, name, *lines):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join(lines) + "\n", encoding="utf-8")

    def links(self, name, *links):
        self.write(name, "from,to,weight", *(",".join(map(str, link)) for link in links))

    def workbook(self, name, **sheets):
        write_xlsx(self.path / name, **sheets)

    def load(self, *lines):
        return cmlang.loads("\n".join(lines), name=self.model)

    def run(self, *lines):
        return self.load(*lines).run().data

    def panel(self, *lines):
        return self.run("panel p {", *lines, "}")["panels"]["p"]

    def errors(self, text):
        return errors_of(text, name=self.model)


def weights(panel):
    return {(link["from"], link["to"]): link["weight"] for link in panel["links"]}
