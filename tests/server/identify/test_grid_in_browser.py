def test_a_reviewer_works_by_keyboard_alone(site, browse):
    ids = site.catch("fly", "fly", "fly", "stranger", "stranger", "Noctua comes", "thrips")[::-1]
    page = browse("/review?sort=newest")

    def press(*keys, said):
        for key in keys:
            page.keyboard.press(key)
        page.get_by_role("status").filter(has_text=said).wait_for()

    def type_name(text, said):
        page.keyboard.press("n")
        page.keyboard.type(text)
        press("Enter", said=said)

    press("d", said="Named 1 as debris")
    type_name("noc pro", said="Named 1 as Noctua pronuba")
    press("Shift+ArrowRight", said="2 selected")
    type_name("<b>Grey</b> 1", said="Named 2 as <b>Grey</b> 1")
    press("Space", "ArrowRight", "Space", "j", said="Merged 2 into one")
    assert site.counted() == ["<b>Grey</b> 1"] * 2 + ["Diptera"] * 2 + ["Noctua pronuba"]
    assert site.row(ids[2]).identified_by == "admin"
    page.locator("#tile-2 b", has_text="<b>Grey</b> 1").wait_for()

    press("z", "z", said="Undone: Named 2")
    assert site.counted() == ["Diptera"] * 3 + ["Lepidoptera"] * 2 + ["Noctua pronuba"]
    page.keyboard.press("3")
    page.get_by_role("alert").filter(has_text="No genus is known for Diptera").wait_for()
