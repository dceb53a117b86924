"""Prints real prose for the benchmarks' history: the language reference that Python ships."""

import importlib


def main() -> None:
    topics: dict[str, str] = importlib.import_module("pydoc_data.topics").topics
    # Topics overlap, and a paragraph that came twice would be a repeat that no author wrote.
    paragraphs = (" ".join(part.split()) for text in topics.values() for part in text.split("\n\n"))
    print("\n\n".join(dict.fromkeys(paragraphs)))


if __name__ == "__main__":
    main()
