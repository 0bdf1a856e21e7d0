import html
import re
from urllib.parse import urljoin, urlsplit


def crawl(client):
    """Every page that links lead to, by its address, with few of each kind."""
    waiting, pages, kinds = ["/"], {}, set()
    while waiting:
        address = waiting.pop()
        path, query = urlsplit(address)[2:4]
        kind = re.sub(r"(?<=individuals/)\d+", "", path), *re.findall(r"(\w+)=", query)[-1:]
        if kind in kinds or path.startswith(("/static/", "/export/file", "/analysis")):
            continue
        kinds.add(kind)
        pages[address] = page = client.get(address)
        if page.headers["content-type"].startswith("text/html"):
            links = re.findall(r'(?:href|src)="([^"#]+)', page.text)
            waiting += [urljoin(address, html.unescape(link)) for link in links]
    return pages


def test_every_link_leads_to_a_page(client, fleet):
    pages = crawl(client)
    assert len(pages) > 40
    assert [address for address, page in pages.items() if page.status_code >= 500] == []
