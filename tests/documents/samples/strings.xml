<?xml version="1.0" encoding="utf-8"?>
<!DOCTYPE resources [<!ENTITY app "Red Apple">]>
<resources xmlns:xliff="urn:oasis:names:tc:xliff:document:1.2">
    <!-- The home page -->
    <string name="app" translatable="false">Red Apple</string>
    <string name="open">Don\'t open
        the door</string>
    <string name="alias">@string/open</string>
    <string name="bold">Read <b>this book</b></string>
    <string name="count">Books of <xliff:g id="who" example="Tom">%1$s</xliff:g></string>
    <string name="entity">Welcome to &app;</string>
    <string name="page"><![CDATA[<i>The dog</i>]]></string>
    <string name="lines">"The dog\nThe cat"</string>
    <plurals name="dogs">
        <item quantity="one">One dog</item>
        <item quantity="other">%d dogs</item>
    </plurals>
    <string-array name="days"><item>First day</item><item/></string-array>
</resources>
