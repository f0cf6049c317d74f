import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from skappear.io import read_detections, read_mot, read_otb, write_mot, write_otb

BOXES = [[9.5, 19, 30, 60], [10, 20.25, 31, 61]]
SAVED_FORMS = {
    "commas": "10.5,20,30,60\n11,21.25,31,61\n",
    "tabs": "10.5\t20\t30\t60\n11\t21.25\t31\t61",
    "spaces": "  10.5  20 30 60\n 11 21.25 31 61 \n",
    "separators change": "10.5, 20, 30, 60\n11\t21.25\t31\t61\n",
    "commas and tabs": "10.5,\t20,\t30,\t60\n11,\t21.25,\t31,\t61\n",
    "windows": "\ufeff10.5,20,30,60\r\n\r\n11,21.25,31,61\r\n\r\n",
    "old mac": "10.5,20,30,60\r11,21.25,31,61\r",
    "spreadsheet": "sep=;\nWalk, take 2;;;\nx;y;w;h;\n10,5;20;30;60;\n11;21,25;31;61;\n;;;;\n",
    "quoted": '"x","y","w","h"\n"10.5","20","30","60"\n"11","21.25","31","61"\n',
    "quoted decimal commas": '"10,5",20,30,60\n11,"21,25",31,61\n',
    "named columns": "Width,Height,Left (px),Top (px)\n30,60,10.5,20\n31,61,11,21.25\n",
    "index column": ",x,y,w,h\n0,10.5,20,30,60\n1,11,21.25,31,61\n",
    "notes column": "x,y,w,h,note\n10.5,20,30,60,fine\n11,21.25,31,61,\n",
    "printed tuples": "(10.5, 20, 30, 60)\n[11, 21.25, 31, 61]\n",
    "corners": "x1,y1,x2,y2\n10.5,20,40.5,80\n11,21.25,42,82.25\n",
    "numpy": "# 1 2 3 4\n1.05e+01 2e1 30 60\n11 21.25 31 61\n",
    "joined files": "x,y,w,h\n10.5,20,30,60\nx,y,w,h\n11,21.25,31,61\n",
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("boxes") / "boxes.txt"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_boxes_read_alike_however_they_were_saved(saved, form):
    assert read_otb(saved(SAVED_FORMS[form])).tolist() == BOXES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1,2,3,4\n\n1,2,3\n", "line 3: found 3 values"),
        ("1,2,3O,4\n1,2,3,4\n", "line 1: '3O' is not a number"),
        ("1,2,3\n1,2,3,4\n", "line 1: found 3 values"),
        ("1,,3,4\n1,2,3,4\n", "line 1: '' is not a number"),
        ("1,2,3,4\n1,2,-3,4\n", "line 2: .* negative"),
        ("1,2,3,4\n1,2,inf,4\n", "line 2: .* infinite"),
        ("1;2;3;4\n1,234;2;3;4\n", "line 2: '1,234' is ambiguous"),
        ("links,oben,Breite,Höhe\n1,2,3,4\n", "line 1: .* names no box"),
        ("1,2,3,4\n1,2,3,4\n\n1,2,3,4\n", "line 3: a blank line"),
        ("frame,x,y,w,h\n1,1,2,3,4\n3,1,2,3,4\n", "line 3: expected the next frame"),
        ("1,1,2,3,4\n", "line 1: expected four"),
        ("#DIV/0!,2,3,4\n1,2,3,4\n", "line 1: '#DIV/0!' is not a number"),
        ("(1),2,3,4\n", "line 1: .* is not a number"),
        ("x,y,w,h\n1,2,3,4\n1,5,2,3,4\n", "line 3: found 5 values"),
        ("Dear reader\n", "line 1: expected rows"),
        ("1,2,3,4\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_box_file_is_an_error_naming_the_line(saved, text, message):
    with pytest.raises(ValueError, match=message):
        read_otb(saved(text))


def test_out_of_view_boxes_are_nan_and_an_empty_file_has_none(saved):
    assert np.isnan(read_otb(saved("NaN,NaN,NaN,NaN\n0,0,0,0\n"))).all()
    assert read_otb(saved("")).shape == read_otb(saved("x,y,w,h\n")).shape == (0, 4)


def test_a_row_of_empty_cells_is_a_frame_out_of_view(saved):
    boxes = read_otb(saved("x,y,w,h\n,,,\n1,1,3,4\n,,,\n2,2,3,4\n,,,\n"))
    np.testing.assert_array_equal(boxes[:, 0], [np.nan, 0, np.nan, 1])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        "frame,x,y,w,h,score\n2,11,21,30,60,0.5",
        "# frame,x,y,w,h,score\n2,11,21,30,60,0.5",
        "image,id,width,height,left,top,conf\n2,-1,30,60,11,21,0.5",
        "frame,class,score,x,y,w,h\n2,0,0.5,11,21,30,60",
        "frame,x,y,w,h,score\n(pixels)\n2,11,21,30,60,0.5",
        "Frame;Label;X1;Y1;X2;Y2;Confidence\n2;traffic light;11;21;41;81;0,5",
        "frame,label,x,y,w,h,score\n2,cat; or\tdog,11,21,30,60,0.5",
        "frame,x0,y0,x1,y1,prob\n2,11,21,41,81,0.5",
        "frame,width,height,xmin,ymin,xmax,ymax,score\n2,640,480,11,21,41,81,0.5",
        "frame,x_center,y_center,bbox_w,bbox_h,conf\n2,26,51,30,60,0.5",
        "frame,id,x,y,w,h\n2,-1,11,21,30,60,0.5,-1,-1,-1",
        "Boxes from the hall, by frame\n2,-1,11,21,30,60,0.5",
    ],
)
def test_a_header_is_obeyed(saved, text):
    assert read_detections(saved(text))[1].tolist() == [[10, 20, 30, 60, 0.5]]


@pytest.mark.parametrize(
    ("text", "box_format", "cause"),
    [
        ("shot,id,x,y,w,h\n2,1,11,21,30,60", None, "no column 'frame'"),
        ("frame,id,x,y,size,ratio\n2,1,11,21,30,60", None, "names no box"),
        ("Bild;Nr;links;oben;Breite;Höhe\n2;1;11;21;30;60", None, "names no box"),
        ("frame,x,y,w,h\n7,2,11,21,30,60", None, "names 5 columns"),
        ("frame,x,y,w,h\n2,11,21,30,60", "xyxy", "as xywh"),
        ("image,x,y,w,h\na.jpg,11,21,30,60", None, "'a.jpg' is not a number"),
        ("2,11,21,30,60,0.9", None, "at most a pixel"),
        ("frame,cx,cy,w,h\n2,0.5,0.5,0.1,0.3", None, "shares of the frame"),
    ],
)
def test_columns_that_cannot_be_told_are_refused(saved, text, box_format, cause):
    with pytest.raises(ValueError, match=cause):
        read_detections(saved(text), box_format=box_format)


def test_a_column_that_may_be_the_score_is_not_dropped_silently(saved):
    with pytest.warns(UserWarning, match="column 6"):
        read_detections(saved("frame,x,y,w,h,sureness\n2,11,21,30,60,0.5"))


@pytest.mark.parametrize("classes", [["car", "dog", "car"], [2, 16, 2]])
def test_classes_go_with_their_boxes(saved, classes):
    rows = [f"{frame},{name},1,1,5,6" for frame, name in zip((3, 1, 3), classes, strict=True)]
    labels = read_detections(saved("\n".join(["frame,class,x,y,w,h", *rows]))).labels
    assert {frame: each.tolist() for frame, each in labels.items()} == {0: classes[1:2], 2: classes[::2]}


def test_percentages_keep_their_order_on_the_trackers_scale(saved):
    detections = read_detections(saved("".join(f"1,-1,1,1,5,5,{score}\n" for score in (-3, 8, 40, 80, 99))))
    assert detections.scale_scores() == 80 and detections[0][:, 4].tolist() == [0, 0.1, 0.5, 1, 1]
    assert detections.scale_scores() == 1


def test_both_mot_layouts_give_the_same_box(saved):
    old, new = read_mot(saved("1,1,10,20,30,60,1,-4.2,7.1,0")), read_mot(saved("1,1,10,20,30,60,1,1,0.8"))
    assert old[0, :7].tolist() == new[0, :7].tolist() == [0, 1, 9, 19, 30, 60, 1]
    header = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"
    assert np.array_equal(read_mot(saved(header + "1,1,10,20,30,60,1,-4.2,7.1,0")), old)


@pytest.mark.parametrize(
    "row", ["0,1,1,1,5,5", "1.5,1,1,1,5,5", "1,1,nan,1,5,5", "1,1,1,1,0,5", "1,3.7,1,1,5,5"]
)
def test_a_bad_detection_is_an_error_naming_the_line(saved, row):
    with pytest.raises(ValueError, match="line 2"):
        read_detections(saved(f"1,1,1,1,5,5\n{row}\n"))


def test_a_results_csv_is_not_taken_for_detections(saved):
    with pytest.raises(ValueError, match="counts from 0"):
        read_detections(saved("frame,time,id,x,y,w,h,status,confidence\n9,0.4,0,1,2,3,4,visible,1\n"))


def test_detections_are_grouped_by_frame(saved):
    detections = read_detections(saved("3,-1,1,1,5,6,0.5\n1,-1,2,2,5,6,0.7\n3,-1,3,3,5,6,0.9\n"))
    assert detections[2].tolist() == [[0, 0, 5, 6, 0.5], [2, 2, 5, 6, 0.9]]
    assert detections[1].shape == read_detections(saved(""))[0].shape == (0, 5)


def test_writers_count_from_one_and_round_trip(tmp_path):
    write_otb(tmp_path / "otb.txt", BOXES)
    assert np.loadtxt(tmp_path / "otb.txt", delimiter=",")[0].tolist() == [10.5, 20, 30, 60]
    write_mot(tmp_path / "mot.txt", [[0, 7, *BOXES[0], 0.5]])
    assert (tmp_path / "mot.txt").read_text() == "1,7,10.50,20.00,30.00,60.00,0.5000,-1,-1,-1\n"
    assert read_mot(tmp_path / "mot.txt")[0, :7].tolist() == [0, 7, *BOXES[0], 0.5]


PIECES = [*'0123456789,,,;|\t .-e"#\n\n\r\x00', "nan", "1e999", "x,y,w,h\n", "1,2,3,4", "1,1,2,3,4,5\n", "٣"]


@settings(max_examples=400)
@given(st.one_of(st.binary(max_size=40), st.lists(st.sampled_from(PIECES), max_size=20).map("".join)))
def test_any_bytes_give_valid_boxes_or_an_error_naming_the_file(saved, content):
    for read, columns in ((read_otb, slice(2, 4)), (read_mot, slice(4, 6))):
        try:
            rows = read(saved(content))
        except ValueError as error:
            assert "boxes.txt" in str(error)
        else:
            assert rows.ndim == 2 and not (rows[:, columns] <= 0).any()
