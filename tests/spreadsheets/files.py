"""The same rows, saved in each format by a program other than the one that reads them."""

import csv
import io
from datetime import date

import xlsxwriter
import xlwt
from odf import opendocument, table, text


def as_csv(rows, delimiter=";", encoding="utf-8"):
    output = io.StringIO()
    csv.writer(output, delimiter=delimiter).writerows(rows)
    return output.getvalue().encode(encoding)


def as_xlsx(*sheets):
    output = io.BytesIO()
    with xlsxwriter.Workbook(output, {"in_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return output.getvalue()


def as_xls(rows):
    book = xlwt.Workbook()
    sheet = book.add_sheet("notas")
    dated = xlwt.easyxf(num_format_str="DD/MM/YYYY")
    for line, row in enumerate(rows):
        for position, cell in enumerate(row):
            sheet.write(line, position, cell, *([dated] if isinstance(cell, date) else []))
    output = io.BytesIO()
    book.save(output)
    return output.getvalue()


def as_ods(rows):
    sheet = table.Table(name="notas")
    for row in rows:
        line = table.TableRow(parent=sheet)
        for value in row or [""]:
            if isinstance(value, date):
                table.TableCell(parent=line, valuetype="date", datevalue=value.isoformat())
            elif isinstance(value, str):
                text.P(parent=table.TableCell(parent=line, valuetype="string"), text=value)
            else:
                table.TableCell(parent=line, valuetype="float", value=value)
    document = opendocument.OpenDocumentSpreadsheet()
    document.spreadsheet.addElement(sheet)
    output = io.BytesIO()
    document.write(output)
    return output.getvalue()


SAVERS = {"csv": as_csv, "xlsx": as_xlsx, "xls": as_xls, "ods": as_ods}
