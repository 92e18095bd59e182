from dshw.analysis.compare.noise import without_noise


def test_noise_is_masked_on_each_line_and_the_lines_between_are_kept():
    text = "开始 😀\n用时 3.2s, then 40 ms\nport 80:80\n\n2026-01-02 12:34:56\r\nlast 0x7fabcdef"
    assert without_noise(text) == "开始 😀\n用时 #, then #\nport 80:80\n\n#\r\nlast #"
