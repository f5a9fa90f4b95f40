"""What Gmail, Outlook, Thunderbird and others call their standard folders.

Names are spelled as they are shipped. `folders.role_of` heeds neither case nor accents.
"""

import re

# Language: inbox | junk | trash | sent | drafts, templates and outbox | Takeout's unread label
#
# A name that means junk to one provider and trash to another is listed as trash, which teaches
# nothing.
_TABLE = """
English: Inbox | Junk, Spam, Spams, Junk Mail, Junk E-mail, Junk Email, Bulk, Bulk Mail | Trash,
    Bin, Deleted, Deleted Items, Deleted Messages, Wastebasket | Sent, Sent Items, Sent Mail,
    Sent Messages | Drafts, Draft, Templates, Outbox, Unsent Messages | Unread
Afrikaans: Inkassie, Inmandjie | Gemorspos, Strooipos | Snippermandjie, Asblik, Geskrapte items |
    Gestuur, Gestuurde items, Gestuurde pos | Konsepte, Onvoltooid, Sjablone, Uitkassie | Ongelees
Albanian: Të marrë, Kutia hyrëse | Të padëshiruar, Postë e padëshiruar | Hedhurina, Koshi,
    Artikujt e fshirë | Të dërguar, Të dërguara, Artikujt e dërguar | Skica, Gjedhe, Për dërgim |
    Të palexuar, Të palexuara
Amharic: ገቢ መልዕክት ሳጥን | አይፈለጌ መልዕክት | መጣያ | የተላኩ, የተላከ መልዕክት | ረቂቆች | ያልተነበቡ
Arabic: البريد الوارد, صندوق الوارد, علبة الوارد | البريد غير الهام, البريد الإلكتروني غير الهام,
    الرسائل غير المرغوب فيها, البريد العشوائي, الرسائل العشوائية, غير المرغوب | المهملات, مُهملات,
    سلة المهملات, العناصر المحذوفة | البريد المرسل, مُرسَل, المرسلة, العناصر المرسلة | المسودات,
    مسوّدات, قوالب, صندوق الصادر, علبة الصادر | غير المقروء, غير مقروء, غير مقروءة
Armenian: Մուտքային, Մուտքի արկղ | Սպամ, Լցոն | Աղբարկղ, Ջնջված տարրեր | Ուղարկված | Սևագրեր,
    Նմուշներ, Ելքային | Չընթերցված
Asturian: Bandexa d'entrada | Puxarra | Papelera | Unvios fechos, Unviaos | Plantíes,
    Bandexa de salida | Ensin lleer
Azerbaijani: Gələnlər | Lazımsız e-poçt | Zibil qutusu, Səbət, Silinmiş elementlər | Göndərilənlər,
    Göndərilmiş elementlər | Qaralamalar | Oxunmamış
Basque: Sarrera-ontzia | Zabor-posta, Spama | Zakarrontzia, Paperontzia, Ezabatutakoak |
    Bidalitakoak, Bidaliak, Bidalita | Zirriborroak, Txantiloiak, Irteera-kutxa | Irakurri gabeak
Belarusian: Уваходныя | Непажаданая пошта | Сметніца, Выдаленыя | Адпраўленыя, Пасланыя |
    Чарнавікі, Узоры, Выходныя | Непрачытаныя
Bengali: ইনবক্স | স্প্যাম, জাঙ্ক ইমেল | ট্র্যাশ | প্রেরিত, পাঠানো মেল | খসড়া | অপঠিত
Breton: Boest degemer | Lastez | Kest | Kaset | Brouilhedoù, Patromoù, Boest kas | Anlennet
Bulgarian: Входящи, Входяща поща, Входяща папка | Нежелана поща, Нежелан имейл | Кошче, Изтрити,
    Изтрити елементи | Изпратени, Изпратени писма, Изпратена поща, Изпратени елементи | Чернови,
    Шаблони, Изходящи, Изходяща кутия | Непрочетени
Catalan: Safata d'entrada | Correu brossa, Correu no desitjat | Paperera, Elements suprimits |
    Enviats, Elements enviats | Esborranys, Plantilles, Safata de sortida | Per llegir, No llegits
Chinese, simplified: 收件箱 | 垃圾邮件 | 已删除, 已删除邮件, 废纸篓, 废件箱, 垃圾箱 | 已发送,
    已发送邮件, 已发送消息, 已发邮件, 已发信息 | 草稿, 草稿箱, 模板, 发件箱 | 未读
Chinese, traditional: 收件匣 | 垃圾郵件, 垃圾信件, 垃圾信, 垃圾電郵 | 垃圾桶, 刪除的郵件,
    已刪除項目 | 寄件備份, 已傳送郵件 | 範本, 寄件匣 | 未讀
Croatian and Bosnian: Primljena pošta, Pristigla pošta, Ulazna pošta | Neželjena pošta,
    Neželjena e-pošta, Bezvrijedna e-pošta | Smeće, Otpad, Izbrisane stavke | Poslano,
    Poslana pošta, Poslane stavke | Skice, Nacrti, Predlošci, Odlazna pošta | Nepročitano
Czech: Doručená pošta, Doručené | Nevyžádaná pošta, Nevyžádaná | Koš, Odstraněná pošta,
    Odstraněné položky | Odeslaná pošta, Odeslané, Odesláno | Koncepty, Šablony, Pošta k odeslání |
    Nepřečtené, Nepřečteno
Danish: Indbakke | Uønsket mail, Uønsket post, Uønsket e-mail | Papirkurv, Slettet post,
    Slettede beskeder | Sendt, Sendt post, Sendte mails | Kladder, Skabeloner, Udbakke | Ulæst,
    Ulæste
Dutch: Postvak IN | Ongewenste e-mail, Ongewenst, Ongewenste berichten | Prullenbak, Prullenmand,
    Verwijderde items | Verzonden, Verzonden items, Verzonden berichten | Concepten, Sjablonen,
    Postvak UIT | Ongelezen
Estonian: Saabuvad, Sisendkaust | Rämpspost | Prügikast, Kustutatud, Kustutatud üksused | Saadetud,
    Saadetud kirjad, Saadetud üksused | Mustandid, Mallid, Saatmata | Lugemata
Filipino: Inbox | Spam | Basurahan, Mga Tinanggal na Item | Naipadala, Naipadalang Mail,
    Mga Ipinadalang Item | Mga Draft | Hindi pa nababasa
Finnish: Saapuneet, Postilaatikko | Roskaposti | Roskakori, Poistetut | Lähetetyt,
    Lähetetyt viestit | Luonnokset, Mallipohjat, Lähtevät | Lukematon, Lukematta, Lukemattomat
French: Boîte de réception, Courrier entrant | Indésirables, Indésirable, Courrier indésirable,
    Courriers indésirables, Éléments indésirables, Pourriel, Pourriels | Corbeille,
    Éléments supprimés | Envoyés, Envoyé, Éléments envoyés, Messages envoyés | Brouillons,
    Brouillon, Modèles, Boîte d'envoi, Messages en attente | Non lus, Non lu
Frisian: Postfek YN | Net-winske | Jiskefet | Ferstjoerd | Konsepten, Sjabloanen, Postfek ÚT |
    Net lêzen
Galician: Caixa de entrada | Correo non desexado, Mensaxe non desexada | Papeleira | Enviados |
    Borradores | Non lida, Non lidas
Georgian: მიღებული, შემოსულები | ჯართი, სპამი | ურნა, წაშლილი | გაგზავნილი | წინასწარი, მონახაზები,
    შაბლონები, გასაგზავნი | წასაკითხი, წაუკითხავი
German: Posteingang | Junk-E-Mail, Spamverdacht, Unerwünscht | Papierkorb, Gelöscht,
    Gelöschte Elemente, Gelöschte Objekte | Gesendet, Gesendete, Gesendete Elemente,
    Gesendete Objekte | Entwürfe, Entwurf, Vorlagen, Postausgang | Ungelesen
Greek: Εισερχόμενα | Ανεπιθύμητα, Ανεπιθύμητο, Ανεπιθύμητη αλληλογραφία | Κάδος απορριμμάτων,
    Κάδος, Απορρίμματα, Διαγραμμένα | Απεσταλμένα, Σταλθέντα | Πρόχειρα, Προσχέδια, Πρότυπα,
    Εξερχόμενα | Μη αναγνωσμένα
Gujarati: ઇનબૉક્સ | સ્પામ | કચરાપેટી, ટ્રેશ | મોકલેલા, મોકલેલ મેઇલ | ડ્રાફ્ટ્સ | ન વાંચેલા
Hebrew: דואר נכנס, תיבת דואר נכנס | דואר זבל, ספאם | אשפה, פריטים שנמחקו | דואר יוצא, נשלח, נשלחו,
    פריטים שנשלחו | טיוטות, תבניות | לא נקראו, לא נקרא
Hindi: इनबॉक्स | स्पैम, जंक ईमेल | ट्रैश, बिन, हटाए गए आइटम | भेजा गया, भेजे गए, भेजे गए मेल,
    भेजे गए आइटम, प्रेषित | ड्राफ़्ट | अपठित, नहीं पढ़े गए
Hungarian: Beérkező levelek, Beérkezett üzenetek | Levélszemét | Kuka, Törölt, Törölt elemek |
    Elküldött, Elküldöttek, Elküldött elemek, Elküldött levelek | Piszkozatok, Sablonok,
    Postázandó üzenetek | Olvasatlan
Icelandic: Innhólf, Pósthólf | Ruslpóstur | Rusl, Ruslafata, Eydd atriði | Sendur póstur,
    Send atriði | Drög, Sniðmát, Úthólf | Ólesið
Indonesian: Kotak Masuk | Email Sampah | Sampah, Tong Sampah, Item Dihapus, Item Terhapus |
    Terkirim, Surat Terkirim, Email Terkirim, Item Terkirim | Draf, Konsep, Templat, Kotak Keluar |
    Belum Dibaca
Irish: Bosca Isteach | Dramhphost, Turscar | Bruscar, Míreanna Scriosta | Seolta, Míreanna Seolta |
    Dréachtaí, Teimpléid, Bosca Amach | Neamhléite, Gan Léamh
Italian: Posta in arrivo | Posta indesiderata, Indesiderata | Cestino, Posta eliminata,
    Elementi eliminati | Posta inviata, Inviata, Inviati | Bozze, Modelli, Posta in uscita |
    Da leggere, Non letti, Non letto
Japanese: 受信トレイ, 受信箱 | 迷惑メール | ゴミ箱, ごみ箱, 削除済みアイテム | 送信済み,
    送信済みメール, 送信済みアイテム, 送信済みトレイ | 下書き, テンプレート, 送信トレイ | 未読
Kabyle: Tabwaṭ | Aspam | Iḍuman | Ttwaznen | Arewway, Tineɣrufin, Tirawt n tuffɣa | Ur ittwaɣṛi ara
Kannada: ಇನ್ಬಾಕ್ಸ್ | ಸ್ಪ್ಯಾಮ್ | ಅನುಪಯುಕ್ತ | ಕಳುಹಿಸಲಾದ, ಕಳುಹಿಸಿದ ಮೇಲ್ | ಕರಡುಗಳು | ಓದದಿರುವುದು
Kaqchikel: Molb'äl | | Molwuj | Titaq | Jusamaj, Taq kaxawäch, Rumolb'al elem | Man sik'in ta
Kazakh: Кіріс | Қалаусыз пошта | Қоқыс шелегі, Себет, Жойылғандар | Жіберілген, Жіберілгендер |
    Шимай қағаз, Жобалар, Үлгілер, Шығыс | Оқылмаған
Korean: 받은편지함, 받은 편지함 | 스팸, 스팸함, 스팸메일함, 스팸편지함, 정크 메일 | 휴지통,
    지운 편지함 | 보낸편지함, 보낸 편지함 | 임시보관함, 임시 보관함, 템플릿 편지함, 보낼 편지함,
    외부 편지함 | 읽지않음
Latvian: Iesūtne | Mēstules, Nevēlamais e-pasts | Atkritne, Miskaste, Izdzēstie vienumi |
    Nosūtītie, Nosūtītie vienumi, Nosūtītās ziņas | Melnraksti, Sagataves, Izsūtne | Nelasītas
Lithuanian: Gauti laiškai, Gautieji | Šlamštas, Brukalas, Nepageidaujamas el. paštas | Šiukšlinė,
    Šiukšliadėžė, Panaikinti elementai, Pašalinti elementai | Išsiųsti laiškai, Išsiųsti,
    Išsiųstieji | Juodraščiai, Šablonai, Siunčiami laiškai | Neskaityti
Macedonian: Приемно сандаче | Непожелна пошта | Корпа, Избришани ставки | Испратено,
    Испратени ставки | Нацрти | Непрочитани
Malay: Peti masuk | E-mel Remeh | Sampah, Item Dipadam | Dihantar, Mel Dihantar, Item Dihantar |
    Draf, Peti keluar | Belum Dibaca
Malayalam: ഇൻബോക്സ് | സ്പാം | ട്രാഷ് | അയച്ചു, അയച്ചവ | കരടുകൾ | വായിക്കാത്തവ
Marathi: इनबॉक्स | स्पॅम | कचरा, कचरापेटी | पाठविले, पाठविलेले, पाठवलेले | मसुदे | न वाचलेले
Norwegian: Innboks | Søppelpost, Uønsket e-post | Søppel, Papirkurv, Slettede elementer | Sendt,
    Sendte elementer, Sendt e-post | Utkast, Maler, Utboks | Ulest, Uleste, Ulesne
Persian: صندوق ورودی | هرزنامه, ایمیل ناخواسته | سطل زباله, حذف شده ها, موارد حذف شده | ارسال شده,
    موارد ارسال شده | پیش نویسها | خوانده نشده
Polish: Odebrane, Skrzynka odbiorcza | Wiadomości-śmieci, Niechciane | Kosz, Elementy usunięte,
    Usunięte wiadomości | Wysłane, Elementy wysłane | Kopie robocze, Wersje robocze, Szkice,
    Szablony, Wychodzące, Skrzynka nadawcza | Nieprzeczytane
Portuguese: Caixa de entrada, Entrada, A receber | Lixo Eletrônico, Lixo eletrónico,
    Lixo electrónico, E-mail de Lixo | Lixeira, Lixo, Caixote do lixo, Itens Excluídos,
    Itens Eliminados, Itens apagados | Enviados, Enviadas, Itens Enviados, E-mails enviados,
    Correio enviado, Mensagens enviadas | Rascunhos, Caixa de saída | Não lidas, Não lida, Não lido
Punjabi: ਇਨਬਾਕਸ | ਸਪੈਮ | ਰੱਦੀ | ਭੇਜੇ | ਡ੍ਰਾਫਟ | ਨਾ-ਪੜ੍ਹੇ
Romanian: Mesaje primite | E-mail nedorit, Mesaje nedorite | Coș de gunoi, Elemente șterse,
    Articole șterse | Trimise, Mesaje trimise, Elemente trimise, Expediate | Ciorne, Schițe,
    Mesaje nefinalizate, Șabloane, De trimis | Necitit, Necitite
Romansh: Posta entrada | Nungiavischà | Chanaster da palpiri | Tramess | Sbozs, Posta sortida |
    Nunlegì
Russian: Входящие | Спам, Нежелательная почта | Корзина, Удалённые, Удаленные | Отправленные |
    Черновики, Шаблоны, Исходящие | Непрочитанные
Scottish Gaelic: Am bogsa a-steach | Truilleis | An sgudal | Am post cuirte | Dreachdan,
    Teamplaidean, Am bogsa a-mach | Gun leughadh
Serbian: Долазно, Примљене, Пријемно сандуче, Prijemno sanduče | Непожељно, Непожељне,
    Нежељена пошта, Нежељена е-пошта, Neželjeno | Смеће, Отпад, Избрисане ставке | Послато,
    Послате, Послате ставке, Poslato, Poslate stavke | Нацрти, Недовршене, Одлазно, Radne verzije |
    Непрочитано
Slovak: Doručená pošta | Nevyžiadaná pošta | Kôš, Odpadkový kôš, Odstránené položky,
    Vymazané správy | Odoslaná pošta, Odoslané, Odoslané položky | Koncepty, Šablóny,
    Pošta na odoslanie | Neprečítané
Slovenian: Prejeto | Neželeno, Neželena pošta, Neželena e-pošta, Vsiljena pošta | Koš, Smetnjak,
    Izbrisano | Poslano, Poslana pošta | Osnutki, Predloge, Odhodna pošta | Neprebrano
Sorbian: Dochad posta, Dochadna e-mejl | Spam | Papjernik | Pósłany, Pósłane | Nacerjenja, Naćiski,
    Pśedłogi, Předłohi, Wuchad posta, Wuchadna e-mejl | Njepśecytany, Njepřečitane
Spanish: Bandeja de entrada, Recibidos | Correo no deseado, No deseado, Mensaje no deseado,
    Correo basura | Papelera, Elementos eliminados, Elementos borrados | Enviados, Enviado,
    Elementos enviados | Borradores, Borrador, Plantillas, Bandeja de salida | No leídos, No leído,
    Sin leer
Swahili: Kikasha | Barua taka | Tupio, Vipengee Vilivyofutwa | Zilizotumwa, Vilivyotumwa,
    Barua Zilizotumwa | Rasimu | Haijasomwa
Swedish: Inkorg, Inkorgen | Skräppost | Papperskorg, Papperskorgen, Borttaget, Borttagna objekt |
    Skickat, Skickade objekt, Sänt | Utkast, Mallar, Utkorgen | Oläst, Olästa
Tamil: இன்பாக்ஸ் | ஸ்பேம் | குப்பை, நீக்கியவை | அனுப்பியவை, அனுப்பிய அஞ்சல் | வரைவுகள் | படிக்காதவை
Telugu: ఇన్బాక్స్ | స్పామ్ | ట్రాష్ | పంపించబడింది, పంపిన మెయిల్ | చిత్తు ప్రతులు | చదవనివి
Thai: กล่องขาเข้า, กล่องจดหมาย | สแปม, จดหมายขยะ, อีเมลขยะ | ถังขยะ, รายการที่ลบ, รายการที่ถูกลบ |
    ส่งแล้ว, ที่ส่งแล้ว, จดหมายที่ส่งแล้ว, รายการที่ส่ง, รายการที่ถูกส่ง | ฉบับร่าง, ร่างจดหมาย,
    แบบร่าง, แม่แบบ, กล่องขาออก | ยังไม่ได้อ่าน, ยังไม่อ่าน
Turkish: Gelen Kutusu | Gereksiz, Gereksiz E-posta, Önemsiz, Önemsiz E-posta, İstenmeyen,
    İstenmeyen E-posta | Çöp Kutusu, Çöp kutusu, Silinmiş Öğeler | Gönderilmiş, Gönderilmiş Öğeler,
    Gönderilmiş Postalar, Gönderilenler, Gönderildi | Taslaklar, Şablonlar, Gönderilmemiş,
    Giden Kutusu | Okunmamış, Okunmadı
Ukrainian: Вхідні | Спам, Небажана пошта | Кошик, Смітник, Видалені | Надіслані | Чернетки,
    Вихідні | Непрочитані
Urdu: ان باکس | سپام, اسپام | کوڑے دان, حذف شدہ آئٹمز | بھیجے گئے, ارسال کردہ | ڈرافٹس | ناخواندہ
Uzbek: Kiruvchi xabarlar | Keraksiz xatlar | Chiqitdon | Jo‘natilgan, Yuborilgan | Qoralamalar,
    Namunalar, Chiquvchi | O‘qilmagan
Vietnamese: Hộp thư đến, Hộp thư | Thư rác, Email Rác | Thùng rác, Mục đã xóa, Các mục đã xóa |
    Thư đã gửi, Đã gửi, Các mục đã gửi | Thư nháp, Bản thảo, Thư mẫu, Thư chờ gửi | Chưa đọc
Welsh: Blwch Derbyn | Sbam, E-bost Sothach | Sbwriel, Eitemau wedi'u Dileu | Anfonwyd,
    Eitemau a Anfonwyd | Drafftiau, Templedi, Blwch Anfon | Heb eu Darllen
Zulu: Ibhokisi lokungenayo | Ugaxekile | Udoti | Kuthunyelwe, Okuthunyelwe | Izinhlaka,
    Okusalungiswa | Okungafundiwe
"""

_ROWS = [row.split("|") for row in re.split(r"(?m)^\S.*?:", _TABLE)[1:]]


def _listed(names: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, names.split(",")))))


INBOX, JUNK, TRASH, SENT, DRAFTS, UNREAD = (
    _listed(",".join(column)) for column in zip(*_ROWS, strict=True)
)

# Folders that people make to feed a filter: "Missed spam", "learn-spam", "Junk archive".
JUNK_QUALIFIERS = _listed("""
    archive, archived, caught, certain, certainly, almost, confirmed, corpus, emails, folder, is,
    learn, learned, likely, mail, messages, missed, old, possible, probable, probably, samples,
    suspected, train, training, backup, bak, txt
""")

ARCHIVE = _listed("archive, archives, archived, archiv, archivo, archivio, arquivo, archief, arkiv")

# These are good mail even inside Junk.
NOT_JUNK = _listed(
    "ham, learn ham, train ham, not spam, no spam, non spam, not junk, false positives"
)
